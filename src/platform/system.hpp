#pragma once

// Files, limits and the process itself, as each system has them: system_posix.cpp and
// system_windows.cpp.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::detail {

/// These three return null, with errno set, on failure. No child process inherits the file.
std::FILE* open_to_read(const std::filesystem::path& path);
/// Fails if the file exists.
std::FILE* open_new(const std::filesystem::path& path);

/// Makes the file if need be.
std::FILE* open_to_append(const std::filesystem::path& path);
/// Renames `from` to `to`, although a reader may have `to` open. Windows can refuse that, and the
/// error then says where the new contents are.
void move_into_place(const std::filesystem::path& from, const std::filesystem::path& to);
/// Waits until what has been flushed is on the disk.
bool sync(std::FILE* file);
/// The same for the names in a folder, as far as the system allows.
void sync_folder(const std::filesystem::path& folder);
/// Like `fseek` at any size, and returns the new position or -1.
std::int64_t seek(std::FILE* file, std::int64_t offset, int origin);

/// Keeps every other lock on `path` away until it is destroyed or its process ends. The file is
/// made for the purpose, and removed. On a file system without locks it holds nothing.
class FileLock {
 public:
  /// Null, with errno set, on failure: EAGAIN if another has it.
  static std::unique_ptr<FileLock> take(const std::filesystem::path& path);
  FileLock(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// The bytes that this process may use: the machine's, or a lower limit of its container or its
/// own. 0 when that is not known.
double usable_memory();

/// The most bytes of it that this program has held; 0 when that is not known.
double most_memory_held();

/// The cores that this process may run on, and has the quota to keep busy.
std::int64_t usable_cores();

/// Refuses `what` in a build for the browser that has no threads.
void require_threads(std::string_view what);

/// While it lives, the standard streams carry bytes unchanged, and a console shows them as UTF-8
/// with escape sequences. Only Windows has to be told so.
std::shared_ptr<void> plain_standard_streams();

/// The width of the terminal on standard error; 0 when it is not one.
int terminal_width();

/// To standard error, in a way that a signal handler may.
void write_from_handler(std::string_view words);

/// This program's own file; `invoked_as` where the system cannot tell.
std::filesystem::path executable_path(const std::string& invoked_as);

/// Quoted, if need be, as one word of this system's command lines.
std::string shell_word(const std::string& word);

/// Runs `program` in place of this one. Where that is a child process, returns its exit status.
int hand_over(const std::filesystem::path& program, std::vector<std::string> arguments);

/// The value of an environment variable; empty when unset.
std::string environment_variable(const char* name);

/// Refuses `what`, with its size and the `advice`, when it is larger than the usable memory.
void require_memory(double bytes, std::string_view what, std::string_view advice);

}  // namespace tandem::detail
