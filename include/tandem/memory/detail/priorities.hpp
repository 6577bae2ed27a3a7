#pragma once

#include <bit>
#include <cstddef>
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

  /// The item that covers `position`, from 0 up to `total()`. Its weight is never 0.
  Index find(double position) const {
    std::size_t node = 1;
    while (node < leaves()) {
      node *= 2;
      if (position >= sums_[node] && sums_[node + 1] > 0) position -= sums_[node++];
    }
    return static_cast<Index>(node - leaves());
  }

 private:
  static std::size_t leaves_for(Index count) {
    return std::bit_ceil(static_cast<std::size_t>(count));
  }
  std::size_t leaves() const { return sums_.size() / 2; }

  std::vector<double> sums_;
};

}  // namespace tandem::detail
