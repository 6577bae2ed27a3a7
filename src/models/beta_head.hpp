#pragma once

#include <algorithm>
#include <span>

#include "tandem/math/bounded_distributions.hpp"

namespace tandem::detail {

/// How two outputs make a Beta. Alpha and beta are 1 + softplus, so the density has one peak (Chou
/// et al., 2017).
struct BetaHead {
  static Beta of(std::span<const float> outputs) {
    return {1.0 + softplus(outputs[0]), 1.0 + softplus(outputs[1])};
  }
  /// Below this softplus is exp, so raising both outputs alike leaves the mode where it is.
  static constexpr float least_output = -20;
  /// Without the 1s, in which small numbers would be lost.
  static float mode(std::span<const float> outputs) {
    const float greater = std::max(outputs[0], outputs[1]);
    const auto share = [&](float output) -> double {
      return softplus(greater < least_output ? output - greater + least_output : output);
    };
    const double first = share(outputs[0]);
    return static_cast<float>(first / (first + share(outputs[1])));
  }
};

}  // namespace tandem::detail
