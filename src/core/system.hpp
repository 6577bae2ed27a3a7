#pragma once

// Everything that depends on the operating system or the processor's control registers.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::detail {

/// Refuses a file that is missing, unreadable or longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::uintmax_t limit);
/// Writes beside `path`, syncs and renames, so that `path` is always whole: old or new.
void replace_file(const std::filesystem::path& path, std::string_view contents);
/// Creates a file, or returns false if it exists. Of two racing processes only one succeeds.
bool create_file(const std::filesystem::path& path, std::string_view contents);

/// The value of an environment variable; empty when unset.
std::string environment_variable(const char* name);
/// Refuses `what`, with its size and the `advice`, when it is larger than the machine's memory.
void require_memory(double bytes, std::string_view what, std::string_view advice);
/// The width of the terminal on standard error; 0 when it is not one.
int terminal_width();
/// This program's own file; `invoked_as` where the system cannot tell.
std::filesystem::path executable_path(const std::string& invoked_as);
/// Runs `program` in place of this one. Where that is a child process, returns its exit status.
int hand_over(const std::filesystem::path& program, std::vector<std::string> arguments);

/// Flushes denormal numbers to zero on this thread while it lives. An optimizer's decaying moments
/// are full of them, and many processors are slow on them.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  std::uint64_t saved_;
};

}  // namespace tandem::detail
