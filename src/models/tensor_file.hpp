#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tandem/nn/parameter.hpp"

namespace tandem::detail {

struct FileFormat {
  std::string_view name{};
  int version = 1;
};

/// The contents of a safetensors file of float32 arrays.
struct TensorFile {
  std::map<std::string, std::string> metadata{};
  Weights tensors{};
};

/// Adds the format, its version and a checksum to the metadata.
std::string encode_tensor_file(const TensorFile& file, FileFormat format);
/// Refuses bytes that are empty, foreign, shortened, altered or of a newer version, saying which.
TensorFile decode_tensor_file(std::string_view bytes, FileFormat format);

}  // namespace tandem::detail
