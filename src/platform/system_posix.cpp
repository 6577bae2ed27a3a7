#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "platform/system.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

namespace fs = std::filesystem;

namespace {

/// What follows `key` on the first line of a file that starts with it; empty without one.
std::string line_after(const fs::path& path, std::string_view key) {
  std::FILE* file = open_to_read(path);
  if (file == nullptr) return {};
  std::string found;
  for (std::array<char, 1024> line{};
       found.empty() && std::fgets(line.data(), line.size(), file) != nullptr;) {
    if (std::string_view(line.data()).starts_with(key)) found = trimmed(&line[key.size()]);
  }
  static_cast<void>(std::fclose(file));
  return found;
}

/// 0 where there is none.
double number_after(const fs::path& path, std::string_view key) {
  return static_cast<double>(std::strtoll(line_after(path, key).c_str(), nullptr, 10));
}

}  // namespace

std::FILE* open_to_read(const fs::path& path) { return std::fopen(path.c_str(), "rbe"); }
std::FILE* open_new(const fs::path& path) { return std::fopen(path.c_str(), "wbxe"); }
std::FILE* open_to_append(const fs::path& path) { return std::fopen(path.c_str(), "abe"); }

bool sync(std::FILE* file) { return fsync(fileno(file)) == 0; }

void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

std::int64_t seek(std::FILE* file, std::int64_t offset, int origin) {
  return fseeko(file, offset, origin) == 0 ? ftello(file) : -1;
}

std::unique_ptr<FileLock> FileLock::take(const fs::path& path) {
  while (true) {
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) return nullptr;
    const bool taken = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    // The last holder may have removed the file between the two calls.
    struct stat held{};
    if (!taken && (fstat(descriptor, &held) != 0 || held.st_nlink > 0))
      return std::make_unique<FileLock>(path, descriptor);
    close(descriptor);
    errno = EAGAIN;
    if (taken) return nullptr;
  }
}

FileLock::~FileLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

double usable_memory() {
  double least =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const auto limit_to = [&](double bytes) { least = bytes > 0 ? std::min(least, bytes) : least; };
  if (rlimit own{}; getrlimit(RLIMIT_AS, &own) == 0) limit_to(static_cast<double>(own.rlim_cur));
  // Control groups: the first version as a container sees it, then each level of the second.
  limit_to(number_after("/sys/fs/cgroup/memory/memory.limit_in_bytes", ""));
  for (std::string group = line_after("/proc/self/cgroup", "0::"); !group.empty();) {
    limit_to(number_after(text("/sys/fs/cgroup", group, "/memory.max"), ""));
    group.resize(
        group == "/" ? 0 : std::max<std::size_t>(1, std::min(group.rfind('/'), group.size() - 1)));
    if (!group.starts_with('/')) break;
  }
  return least;
}

// Not getrusage, whose figure on Linux includes that of the program which started this one.
double most_memory_held() { return 1024 * number_after("/proc/self/status", "VmHWM:"); }

std::int64_t usable_cores() {
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
    return CPU_COUNT(&allowed);
#endif
  return std::max<std::int64_t>(1, sysconf(_SC_NPROCESSORS_ONLN));
}

int terminal_width() {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void write_from_handler(std::string_view words) {
  const int before = errno;
  // A handler must not wait for a pipe that is full.
  if (pollfd end{STDERR_FILENO, POLLOUT, 0}; poll(&end, 1, 0) == 1)
    std::ignore = write(STDERR_FILENO, words.data(), words.size());
  errno = before;
}

fs::path executable_path(const std::string& invoked_as) {
  std::error_code error;
  const fs::path path = fs::read_symlink("/proc/self/exe", error);
  return error ? fs::path(invoked_as) : path;
}

int hand_over(const fs::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execv(pointers.front(), pointers.data());
  const std::error_code error(errno, std::generic_category());
  throw Error(text("cannot run ", program.string(), ": ", error.message()));
}

}  // namespace tandem::detail
