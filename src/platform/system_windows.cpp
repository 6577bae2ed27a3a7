#include <fcntl.h>
#include <io.h>
#include <share.h>
#include <sys/stat.h>
#include <windows.h>

// After <windows.h>, which it needs.
#include <psapi.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

#include "platform/paths.hpp"
#include "platform/system.hpp"
#include "platform/windows.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

/// Unlike the C library's, such a file can be renamed and removed while it is open.
std::FILE* open_with(const fs::path& path, DWORD access, DWORD creation, int flags,
                     const char* mode) {
  Handle file = owned(CreateFileW(path.c_str(), access,
                                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                  creation, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (!file) {
    const std::error_condition cause = last_windows_error().default_error_condition();
    errno = cause.category() == std::generic_category() ? cause.value() : EACCES;
    if (std::error_code ignored; errno == EACCES && fs::is_directory(path, ignored)) errno = EISDIR;
    return nullptr;
  }
  const int descriptor =
      _open_osfhandle(reinterpret_cast<std::intptr_t>(file.get()), flags | _O_NOINHERIT);
  if (descriptor < 0) return nullptr;
  static_cast<void>(file.release());
  return _fdopen(descriptor, mode);
}

bool rename_over(const fs::path& from, const fs::path& to) {
  return MoveFileExW(from.c_str(), to.c_str(),
                     MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0;
}

/// Windows replaces no open file, but it renames one whose readers allow that, as Tandem's do.
bool swap_in(const fs::path& from, const fs::path& to, const fs::path& aside) {
  if (!rename_over(to, aside)) return false;
  if (!rename_over(from, to)) {
    rename_over(aside, to);
    return false;
  }
  SetFileAttributesW(aside.c_str(), FILE_ATTRIBUTE_NORMAL);
  DeleteFileW(aside.c_str());  // It goes when its last reader closes it.
  return true;
}

/// Most other readers, such as a virus scanner, are done within this second.
template <class Attempt>
bool patiently(const Attempt& attempt) {
  for (int tries = 0; tries < 50; ++tries, Sleep(20)) {
    if (attempt()) return true;
  }
  return false;
}

BOOL WINAPI ignore_interrupt(DWORD event) {
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

class PlainStreams {
 public:
  PlainStreams() {
    for (int stream = 0; stream < 3; ++stream) modes_[stream] = _setmode(stream, _O_BINARY);
    SetConsoleOutputCP(CP_UTF8);
    if (GetConsoleMode(console_, &console_mode_) != 0)
      SetConsoleMode(console_, console_mode_ | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  PlainStreams(const PlainStreams&) = delete;
  PlainStreams& operator=(const PlainStreams&) = delete;
  ~PlainStreams() {
    static_cast<void>(std::fflush(nullptr));
    for (int stream = 0; stream < 3; ++stream) {
      if (modes_[stream] != -1) _setmode(stream, modes_[stream]);
    }
    SetConsoleOutputCP(code_page_);
    SetConsoleMode(console_, console_mode_);
  }

 private:
  std::array<int, 3> modes_{};
  UINT code_page_ = GetConsoleOutputCP();
  HANDLE console_ = GetStdHandle(STD_ERROR_HANDLE);
  DWORD console_mode_ = 0;
};

}  // namespace

// Backslashes count only before a quote.
std::string shell_word(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\v\"&()^;,'<>|") == std::string::npos) return word;
  std::string out = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') out.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    out += letter;
  }
  return out.append(backslashes, '\\') + '"';
}

std::wstring command_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += text(line.empty() ? "" : " ", shell_word(word));
  std::wstring wide(line.size(), L'\0');
  const int size = static_cast<int>(line.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, line.data(), size, wide.data(), size));
  return wide;
}

std::FILE* open_to_read(const fs::path& path) {
  return open_with(path, GENERIC_READ, OPEN_EXISTING, _O_RDONLY, "rb");
}
std::FILE* open_new(const fs::path& path) {
  return open_with(path, GENERIC_WRITE, CREATE_NEW, _O_WRONLY, "wb");
}
std::FILE* open_to_append(const fs::path& path) {
  return open_with(path, GENERIC_WRITE, OPEN_ALWAYS, _O_WRONLY | _O_APPEND, "ab");
}

void move_into_place(const fs::path& from, const fs::path& to) {
  if (rename_over(from, to)) return;
  const std::error_code error = last_windows_error();
  // From here on, a crash leaves the new contents whole under this name.
  const fs::path whole = fs::path(to) += ".new";
  if (std::error_code ignored;
      fs::is_directory(to, ignored) || !patiently([&] { return rename_over(from, whole); }))
    throw Error(text("cannot write ", to, ": ", error.message()));
  if (patiently([&] { return rename_over(whole, to) || swap_in(whole, to, from); })) return;
  // A reader that used fopen still lets others write.
  if (CopyFileW(whole.c_str(), to.c_str(), FALSE) == 0)
    throw Error(text("cannot write ", to, ", which another program has locked; ", whole,
                     " has the new contents"));
  DeleteFileW(whole.c_str());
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
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  return allowed != present ? std::max(1, std::popcount(allowed))
                            : std::max<int>(1, GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

std::shared_ptr<void> plain_standard_streams() { return std::make_shared<PlainStreams>(); }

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
  return path.empty() ? path_of(invoked_as) : fs::path(path);
}

int hand_over(const fs::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), text(program));
  STARTUPINFOW startup{};
  startup.cb = sizeof(startup);
  PROCESS_INFORMATION made{};
  if (CreateProcessW(program.c_str(), command_line(arguments).data(), nullptr, nullptr, TRUE, 0,
                     nullptr, nullptr, &startup, &made) == 0)
    throw Error(text("cannot run ", program, ": ", last_windows_error().message()));
  const Handle process(made.hProcess);
  CloseHandle(made.hThread);
  SetConsoleCtrlHandler(ignore_interrupt,
                        TRUE);  // Ctrl-C reaches the child too, which may want to save.
  WaitForSingleObject(process.get(), INFINITE);
  SetConsoleCtrlHandler(ignore_interrupt, FALSE);
  DWORD status = 1;
  GetExitCodeProcess(process.get(), &status);
  return static_cast<int>(status);
}

}  // namespace tandem::detail
