#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

inline float mean_of_quantiles(std::span<const float> quantiles) {
  return std::accumulate(quantiles.begin(), quantiles.end(), 0.0F) /
         static_cast<float>(quantiles.size());
}

/// Moves the `dropped` greatest targets to the end, and returns the others.
inline std::span<float> without_greatest(std::span<float> targets, Index dropped) {
  if (!all_finite(targets)) {
    // They have no order, and the optimizer has to hear of it.
    std::fill(targets.begin(), targets.end(), std::numeric_limits<float>::quiet_NaN());
  } else if (dropped > 0) {
    std::nth_element(targets.begin(), targets.end() - dropped, targets.end());
  }
  return targets.first(targets.size() - dropped);
}

/// Quantile regression (Dabney et al., 2018). Of N quantiles, the i-th is at the level
/// (i + 1/2) / N. A target above it weighs that level, and one below it 1 minus the level.
/// Returns `scale` times the mean weighted loss over all pairs, and puts the gradient of that in
/// place of the quantiles.
template <class Loss>
double quantile_regression(const Loss& loss, std::span<float> quantiles,
                           std::span<const float> targets, float scale) {
  // A fixed count, which compilers turn into vector instructions.
  constexpr std::size_t lanes = 4;
  const std::size_t count = quantiles.size();
  const float share = scale / static_cast<float>(count * targets.size());
  double total = 0;
  for (std::size_t first = 0; first < count; first += lanes) {
    std::array<float, lanes> own{};
    std::array<float, lanes> levels{};
    for (std::size_t i = 0; i < lanes; ++i) {
      own[i] = quantiles[(std::min)(first + i, count - 1)];
      levels[i] = (static_cast<float>(first + i) + 0.5F) / static_cast<float>(count);
    }
    std::array<float, lanes> values{};
    std::array<float, lanes> gradients{};
    for (const float target : targets) {
      for (std::size_t i = 0; i < lanes; ++i) {
        const float error = own[i] - target;
        const auto term = loss(error);
        const float weight = 0.5F + std::copysign(1.0F, error) * (0.5F - levels[i]);
        values[i] += weight * term.value;
        gradients[i] += weight * term.gradient;
      }
    }
    for (std::size_t i = 0; i < lanes && first + i < count; ++i) {
      // A bounded derivative would hide an overflow.
      quantiles[first + i] = std::isfinite(values[i]) ? share * gradients[i] : values[i];
      total += share * values[i];
    }
  }
  return total;
}

}  // namespace tandem::detail
