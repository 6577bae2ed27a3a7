#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// Weights of at least 0, with sums over a binary tree so that changing one and drawing one both
/// take logarithmic time. A sum is recomputed from its two halves, so rounding never builds up.
class Priorities {
 public:
  explicit Priorities(Index count = 0) : sums_(count > 0 ? 2 * leaves_for(count) : 0) {}
  static double bytes(Index count) {
    return 2.0 * sizeof(double) * static_cast<double>(leaves_for(count));
  }

  double total() const { return sums_[1]; }
  double operator[](Index item) const { return sums_[leaves() + item]; }

  void set(Index item, double weight) {
    std::size_t node = leaves() + item;
    sums_[node] = weight;
    for (node /= 2; node > 0; node /= 2) sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
  }

  /// Sets the first weights, and the rest to 0.
  void assign(std::span<const double> weights) {
    std::fill(std::copy(weights.begin(), weights.end(), sums_.begin() + leaves()), sums_.end(),
              0.0);
    for (std::size_t node = leaves() - 1; node > 0; --node)
      sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
  }

  /// The item that covers each position, from 0 up to `total()`. Its weight is never 0. All descend
  /// a level at a time, so that their cache misses overlap. The positions are used up.
  void find(std::span<double> positions, std::span<std::int32_t> items) const {
    std::ranges::fill(items, 0);
    for (std::size_t level = 2; level <= leaves(); level *= 2) {
      for (std::size_t i = 0; i < items.size(); ++i) {
        const double* halves = &sums_[level + 2 * static_cast<std::size_t>(items[i])];
        const int right =
            static_cast<int>(positions[i] >= halves[0]) & static_cast<int>(halves[1] > 0);
        positions[i] -= right * halves[0];
        items[i] = 2 * items[i] + right;
      }
    }
  }

 private:
  static std::size_t leaves_for(Index count) {
    return std::bit_ceil(static_cast<std::size_t>(count));
  }
  std::size_t leaves() const { return sums_.size() / 2; }

  std::vector<double> sums_;
};

}  // namespace tandem::detail
