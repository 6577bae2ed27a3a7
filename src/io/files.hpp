#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tandem::detail {

inline std::span<const std::byte> bytes_of(std::string_view contents) {
  return std::as_bytes(std::span(contents));
}

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Refuses a file that is missing, unreadable or longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::uintmax_t limit);

/// Bytes to read in any order, from a file that need not fit in memory, or from memory.
class ByteSource {
 public:
  /// Refuses a file that is missing or unreadable.
  explicit ByteSource(const std::filesystem::path& path);
  /// Refers to `memory`.
  explicit ByteSource(std::span<const std::byte> memory) : memory_(memory), size_(memory.size()) {}

  std::uint64_t size() const { return size_; }
  /// All of it has to lie within the size.
  void read(std::uint64_t offset, std::span<std::byte> out);

 private:
  File file_;
  std::unique_ptr<std::string> piped_;
  std::span<const std::byte> memory_;
  std::uint64_t size_ = 0;
};

using ByteSink = std::function<void(std::span<const std::byte> bytes)>;

/// Writes beside `path`, syncs and renames, so that `path` is always whole: old or new.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const ByteSink&)>& write);
void replace_file(const std::filesystem::path& path, std::string_view contents);
/// Removes what `replace_file` left beside `path` when it was killed. No other may be at work.
void remove_leftovers(const std::filesystem::path& path);

/// A file that grows by whole pieces, which readers see at once.
class GrowingFile {
 public:
  /// Makes it, or cuts it off at `size`.
  GrowingFile(std::filesystem::path path, std::uint64_t size);

  void append(std::string_view piece);
  void sync();
  std::uint64_t size() const { return size_; }

 private:
  std::filesystem::path path_;
  File file_;
  std::uint64_t size_;
  bool synced_ = true;
};

/// Creates a file, or returns false if it exists. Of two racing processes only one succeeds.
bool create_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tandem::detail
