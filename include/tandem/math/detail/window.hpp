#pragma once

#include <cstdint>

namespace tandem::detail {

/// How a convolution's or a pool's window moves over an image. In one dimension, `down` stays as it
/// is here.
struct Window {
  struct Axis {
    std::int64_t input = 1;
    std::int64_t output = 1;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    /// The padding at the two ends.
    std::int64_t before = 0;
    std::int64_t after = 0;
  };

  /// Of the input.
  std::int64_t channels = 1;
  Axis down{};
  Axis across{};
};

}  // namespace tandem::detail
