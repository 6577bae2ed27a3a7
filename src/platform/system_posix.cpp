#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <mach-o/dyld.h>
#elif defined(__EMSCRIPTEN__)
#include <emscripten/heap.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>
#include <tuple>

#include "platform/control_groups.hpp"
#include "platform/system.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

namespace fs = std::filesystem;

std::FILE* open_to_read(const fs::path& path) { return std::fopen(path.c_str(), "rbe"); }
std::FILE* open_new(const fs::path& path) { return std::fopen(path.c_str(), "wbxe"); }
std::FILE* open_to_append(const fs::path& path) { return std::fopen(path.c_str(), "abe"); }

void move_into_place(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) throw Error(text("cannot write ", to, ": ", error.message()));
}

bool sync(std::FILE* file) {
#ifdef F_FULLFSYNC  // Apple's fsync stops at the drive's cache.
  if (fcntl(fileno(file), F_FULLFSYNC) == 0) return true;
#endif
  return fsync(fileno(file)) == 0;
}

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
#ifdef __EMSCRIPTEN__
  return static_cast<double>(emscripten_get_heap_max());
#else
  double least =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (rlimit own{}; getrlimit(RLIMIT_AS, &own) == 0)
    least = std::min(least, static_cast<double>(own.rlim_cur));
  return std::min(least, group_memory_limit());
#endif
}

// Not getrusage, whose figure on Linux includes that of the program which started this one.
double most_memory_held() { return 1024 * process_status("VmHWM:"); }

std::int64_t usable_cores() {
  auto cores = static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
    cores = CPU_COUNT(&allowed);
#endif
  // Rounded down, since a thread that spins on part of a core gets the whole group throttled.
  return static_cast<std::int64_t>(std::max(1.0, std::min(cores, group_core_limit())));
}

std::shared_ptr<void> plain_standard_streams() { return nullptr; }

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
#ifdef __linux__
  // Without /proc, the kernel has still passed on the path that it was asked to run.
  fs::path path = fs::read_symlink("/proc/self/exe", error);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (const auto* given = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
      error && given != nullptr)
    path = fs::canonical(given, error);
#elif defined(__APPLE__)
  std::array<char, PATH_MAX> given{};
  std::uint32_t room = given.size();
  _NSGetExecutablePath(given.data(), &room);
  const fs::path path = fs::canonical(given.data(), error);
#else
  const fs::path path = fs::canonical(invoked_as, error);
#endif
  return error ? fs::path(invoked_as) : path;
}

std::string shell_word(const std::string& word) {
  if (word.find_first_of(" \t\n!\"#$&'()*;<>?[\\]^`{|}~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

int hand_over(const fs::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), text(program));
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execv(pointers.front(), pointers.data());
  const std::error_code error(errno, std::generic_category());
  throw Error(text("cannot run ", program, ": ", error.message()));
}

}  // namespace tandem::detail
