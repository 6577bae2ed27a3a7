#pragma once

// Safetensors files with a format, a version and a checksum in their metadata.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "tandem/core/detail/archive.hpp"

namespace tandem::detail {

struct FileFormat {
  std::string_view name{};
  int version = 1;
};

/// For reading a file of anyone's. Only Tandem's own have their checksum checked.
inline constexpr FileFormat any_format{};

using Metadata = std::map<std::string, std::string>;

/// In bytes.
Index width_of(NumberType type);

struct TensorView {
  std::string name{};
  NumberType type = NumberType::f32;
  Shape shape{};
  std::span<const std::byte> bytes{};
  /// In place of `bytes`: makes the floats each time that they are needed.
  std::function<std::vector<float>()> make{};
};

/// Refuses what would be past the limits for reading it.
void write_tensor_file(FileFormat format, const Metadata& metadata, std::vector<TensorView> tensors,
                       const ByteSink& sink);
std::string encode_tensor_file(FileFormat format, const Metadata& metadata,
                               std::vector<TensorView> tensors);

/// A file that has been checked whole. It holds the header, and reads tensors when asked.
class TensorFile {
 public:
  struct Entry {
    NumberType type = NumberType::f32;
    Shape shape{};
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  /// Refuses bytes that are empty, foreign, shortened, altered or of a newer version, saying which.
  TensorFile(ByteSource source, FileFormat format);

  /// Empty for a key that it lacks.
  std::string metadata(const std::string& key) const;
  /// From 1 to the version of the format that it was opened as.
  int version() const { return version_; }
  const std::map<std::string, Entry>& tensors() const { return tensors_; }
  /// `out` has the entry's size.
  void read(const Entry& entry, std::span<std::byte> out) { source_.read(entry.offset, out); }

 private:
  std::string read_header();
  void require_format(FileFormat format);
  void require_checksum(std::string header);

  ByteSource source_;
  Metadata metadata_;
  int version_ = 1;
  std::map<std::string, Entry> tensors_;
};

}  // namespace tandem::detail
