#pragma once

// What the files for Windows share.

#include <windows.h>

#include <memory>
#include <string>
#include <system_error>
#include <vector>

namespace tandem::detail {

struct CloseWindowsHandle {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseWindowsHandle>;

/// Null for either of Windows' two ways to say that a call failed.
inline Handle owned(HANDLE handle) {
  return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

inline std::error_code last_windows_error() {
  return {static_cast<int>(GetLastError()), std::system_category()};
}

/// The one line that a new process splits into those UTF-8 words again.
std::wstring command_line(const std::vector<std::string>& words);

}  // namespace tandem::detail
