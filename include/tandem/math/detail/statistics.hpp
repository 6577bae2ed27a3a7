#pragma once

// Summaries of a few seeds' scores, after Agarwal et al. (2021).

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "tandem/core/random.hpp"

namespace tandem::detail {

/// Between the two nearest of at least one sorted value.
inline double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[(std::min)(below + 1, sorted.size() - 1)],
                   place - std::floor(place));
}

/// The mean without the lowest and the highest quarter, rounded down.
inline double interquartile_mean(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto cut = std::ssize(values) / 4;
  return std::accumulate(values.begin() + cut, values.end() - cut, 0.0) /
         static_cast<double>(std::ssize(values) - 2 * cut);
}

/// Its 95% confidence interval, by the percentile bootstrap. The same values give the same one.
inline std::array<double, 2> interquartile_interval(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  Random random;
  std::vector<double> drawn(values.size());
  std::vector<double> means(10'000);
  for (double& mean : means) {
    for (double& value : drawn) value = values[random.below(std::ssize(values))];
    mean = interquartile_mean(drawn);
  }
  std::sort(means.begin(), means.end());
  return {quantile(means, 0.025), quantile(means, 0.975)};
}

}  // namespace tandem::detail
