#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/system.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

namespace fs = std::filesystem;

std::FILE* open_to_read(const fs::path& path) { return std::fopen(path.c_str(), "rbe"); }
std::FILE* open_new(const fs::path& path) { return std::fopen(path.c_str(), "wbxe"); }
bool sync(std::FILE* file) { return fsync(fileno(file)) == 0; }

double physical_memory() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double most_memory_held() {
  // Not getrusage, whose figure on Linux includes that of the program which started this one.
  std::FILE* status = open_to_read("/proc/self/status");
  if (status == nullptr) return 0;
  long kilobytes = 0;
  for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), status) != nullptr;) {
    constexpr std::string_view key = "VmHWM:";
    if (std::string_view(line.data()).starts_with(key))
      kilobytes = std::strtol(&line[key.size()], nullptr, 10);
  }
  static_cast<void>(std::fclose(status));
  return 1024 * static_cast<double>(kilobytes);
}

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
