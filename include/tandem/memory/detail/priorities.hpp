#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "tandem/core/matrix.hpp"
#include "tandem/platform/detail/prefetch.hpp"

namespace tandem::detail {

/// Weights of at least 0, with sums over a binary tree so that changing one and drawing one both
/// take logarithmic time. A sum is recomputed from its two halves, so rounding never builds up.
/// The tree is walked a level at a time for many items, so that their cache misses overlap.
class Priorities {
 public:
  explicit Priorities(Index count = 0) : sums_(count > 0 ? 2 * leaves_for(count) : 0) {}
  static double bytes(Index count) {
    return 2.0 * sizeof(double) * static_cast<double>(leaves_for(count));
  }

  double operator[](Index item) const { return sums_[leaves() + item]; }

  void set(Index item, double weight) {
    if (stale_count_ == stale_.size()) settle();
    sums_[stale_[stale_count_++] = leaves() + item] = weight;
  }

  /// Sets the first weights, and the rest to 0.
  void assign(std::span<const double> weights) {
    std::fill(std::copy(weights.begin(), weights.end(), sums_.begin() + leaves()), sums_.end(),
              0.0);
    for (std::size_t node = leaves() - 1; node > 0; --node)
      sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
  }

  /// The item that covers each position, which is a share of the total and is used up. Its weight
  /// is never 0.
  void find(std::span<double> positions, std::span<std::int32_t> items) {
    settle();
    for (double& position : positions) position *= sums_[1];
    std::ranges::fill(items, 0);
    for (std::size_t level = 2; level <= leaves(); level *= 2) {
      for (std::size_t i = 0; i < items.size(); ++i) {
        const double* halves = &sums_[level + 2 * static_cast<std::size_t>(items[i])];
        const int right =
            static_cast<int>(positions[i] >= halves[0]) & static_cast<int>(halves[1] > 0);
        positions[i] -= right * halves[0];
        items[i] = 2 * items[i] + right;
        if (level < leaves()) prefetch(&sums_[2 * (level + static_cast<std::size_t>(items[i]))]);
      }
    }
  }

 private:
  static std::size_t leaves_for(Index count) {
    return std::bit_ceil(static_cast<std::size_t>(count));
  }
  std::size_t leaves() const { return sums_.size() / 2; }

  /// Brings the sums up to date. Neighbours share their way up.
  void settle() {
    while (stale_count_ > 0 && stale_.front() > 1) {
      std::size_t kept = 0;
      std::size_t last = 0;
      for (std::size_t i = 0; i < stale_count_; ++i) {
        const std::size_t node = stale_[i] / 2;
        sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
        stale_[kept] = node;
        kept += node != std::exchange(last, node) ? 1 : 0;
      }
      stale_count_ = kept;
    }
    stale_count_ = 0;
  }

  std::vector<double> sums_;
  /// Nodes of one level whose parents have yet to hear of a change.
  std::array<std::size_t, 256> stale_{};
  std::size_t stale_count_ = 0;
};

}  // namespace tandem::detail
