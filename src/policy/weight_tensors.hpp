#pragma once

// Weights as the tensors of a file.

#include "io/tensor_file.hpp"
#include "tandem/nn/parameter.hpp"

namespace tandem::detail {

/// They refer to `weights`.
inline std::vector<TensorView> tensors_of(const Weights& weights) {
  std::vector<TensorView> tensors;
  for (const auto& [name, data] : weights)
    tensors.push_back({name, NumberType::f32, data.shape, std::as_bytes(std::span(data.values))});
  return tensors;
}

/// A tensor whose type is `Number`.
template <class Number>
ArrayData read_array(TensorFile& file, const TensorFile::Entry& entry) {
  std::vector<Number> numbers(entry.size / sizeof(Number));
  file.read(entry, std::as_writable_bytes(std::span(numbers)));
  if constexpr (std::same_as<Number, float>) {
    return {entry.shape, std::move(numbers)};
  } else {
    return {entry.shape, {numbers.begin(), numbers.end()}};
  }
}

}  // namespace tandem::detail
