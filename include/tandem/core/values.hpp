#pragma once

#include <initializer_list>
#include <ranges>
#include <span>
#include <type_traits>

#include "tandem/core/matrix.hpp"

namespace tandem {

/// A parameter type that takes numbers as the caller has them: a scalar, a braced list, or any
/// random-access range of arithmetic values. It refers to its source, so never store one.
class Values {
 public:
  Values() = default;

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Values(Number scalar) : size_(1), scalar_(static_cast<float>(scalar)) {}

  Values(std::initializer_list<double> list) : Values(std::span(list.begin(), list.size())) {}

  template <class Range>
    requires std::ranges::random_access_range<const Range> &&
             std::ranges::sized_range<const Range> &&
             std::is_arithmetic_v<std::ranges::range_value_t<const Range>>
  Values(const Range& range) : size_(std::ranges::ssize(range)) {
    if constexpr (std::ranges::contiguous_range<const Range>) {
      source_ = std::ranges::data(range);
      copy_ = [](const void* source, Index first, std::span<float> out) {
        convert(static_cast<const std::ranges::range_value_t<const Range>*>(source) + first, out);
      };
    } else {
      source_ = &range;
      copy_ = [](const void* source, Index first, std::span<float> out) {
        convert(std::ranges::begin(*static_cast<const Range*>(source)) + first, out);
      };
    }
  }

  Index size() const { return size_; }

  /// Fills `out` with the values from position `first` on.
  void copy_to(std::span<float> out, Index first = 0) const {
    if (copy_ != nullptr) {
      copy_(source_, first, out);
    } else if (!out.empty()) {
      out[0] = scalar_;
    }
  }

 private:
  template <class Iterator>
  static void convert(Iterator next, std::span<float> out) {
    for (float& value : out) value = static_cast<float>(*next++);
  }

  const void* source_ = nullptr;
  Index size_ = 0;
  void (*copy_)(const void*, Index, std::span<float>) = nullptr;
  float scalar_ = 0;
};

}  // namespace tandem
