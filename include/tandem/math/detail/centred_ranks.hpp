#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// Replaces each of at least two scores with its rank, spread evenly over [-0.5, 0.5]. Equal scores
/// share their mean rank, so a tie pulls neither way. `order` is working memory.
inline void centre_ranks(std::span<double> scores, std::vector<Index>& order) {
  const Index count = std::ssize(scores);
  order.resize(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return scores[a] < scores[b]; });
  for (Index first = 0, end = 0; first < count; first = end) {
    while (end < count && scores[order[end]] == scores[order[first]]) ++end;
    const double rank = static_cast<double>(first + end - 1) / 2;
    for (Index i = first; i < end; ++i)
      scores[order[i]] = rank / static_cast<double>(count - 1) - 0.5;
  }
}

}  // namespace tandem::detail
