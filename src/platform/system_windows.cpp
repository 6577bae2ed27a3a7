#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <share.h>
#include <sys/stat.h>
#include <windows.h>

// After <windows.h>, which it needs.
#include <psapi.h>

#include <cerrno>
#include <system_error>

#include "platform/system.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

std::FILE* open_with(const fs::path& path, int flags, const char* mode) {
  const int descriptor =
      _wopen(path.c_str(), flags | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
  return descriptor < 0 ? nullptr : _fdopen(descriptor, mode);
}

/// A child gets one command line and splits it again. Backslashes count only before a quote.
std::string in_quotes(const std::string& argument) {
  std::string out = "\"";
  std::size_t backslashes = 0;
  for (const char letter : argument) {
    if (letter == '"') out.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    out += letter;
  }
  return out.append(backslashes, '\\') + '"';
}

}  // namespace

std::FILE* open_to_read(const fs::path& path) { return open_with(path, _O_RDONLY, "rb"); }
std::FILE* open_new(const fs::path& path) {
  return open_with(path, _O_WRONLY | _O_CREAT | _O_EXCL, "wb");
}
std::FILE* open_to_append(const fs::path& path) {
  return open_with(path, _O_WRONLY | _O_CREAT | _O_APPEND, "ab");
}

bool sync(std::FILE* file) { return _commit(_fileno(file)) == 0; }

void sync_folder(const fs::path& /*folder*/) {}

std::int64_t seek(std::FILE* file, std::int64_t offset, int origin) {
  return _fseeki64(file, offset, origin) == 0 ? _ftelli64(file) : -1;
}

std::unique_ptr<FileLock> FileLock::take(const fs::path& path) {
  const int descriptor = _wsopen(path.c_str(), _O_RDWR | _O_CREAT | _O_TEMPORARY | _O_NOINHERIT,
                                 _SH_DENYRW, _S_IREAD | _S_IWRITE);
  if (descriptor >= 0) return std::make_unique<FileLock>(path, descriptor);
  if (_doserrno == ERROR_SHARING_VIOLATION) errno = EAGAIN;
  return nullptr;
}

FileLock::~FileLock() { _close(descriptor_); }

double usable_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  return GlobalMemoryStatusEx(&status) != 0 ? static_cast<double>(status.ullTotalPhys) : 0;
}

double most_memory_held() {
  PROCESS_MEMORY_COUNTERS counters{};
  const bool known = K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters)) != 0;
  return known ? static_cast<double>(counters.PeakWorkingSetSize) : 0;
}

std::int64_t usable_cores() {
  SYSTEM_INFO system{};
  GetSystemInfo(&system);
  return system.dwNumberOfProcessors;
}

int terminal_width() {
  // The bar needs escape sequences, which an older console would print as they are.
  const HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  const bool able = GetConsoleMode(console, &mode) != 0 &&
                    (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0 &&
                    GetConsoleScreenBufferInfo(console, &screen) != 0;
  return able ? screen.srWindow.Right - screen.srWindow.Left + 1 : 0;
}

void write_from_handler(std::string_view words) {
  _write(2, words.data(), static_cast<unsigned>(words.size()));
}

fs::path executable_path(const std::string& invoked_as) {
  constexpr DWORD longest = 32'768;
  std::wstring path(longest, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), longest));
  return path.empty() ? fs::path(invoked_as) : fs::path(path);
}

int hand_over(const fs::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program.string());
  std::vector<const char*> pointers;
  for (std::string& argument : arguments) {
    argument = in_quotes(argument);
    pointers.push_back(argument.c_str());
  }
  pointers.push_back(nullptr);
  const std::intptr_t status = _spawnv(_P_WAIT, program.string().c_str(), pointers.data());
  if (status != -1) return static_cast<int>(status);
  const std::error_code error(errno, std::generic_category());
  throw Error(text("cannot run ", program.string(), ": ", error.message()));
}

}  // namespace tandem::detail
