#pragma once

#include <algorithm>
#include <chrono>

#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail {

/// This core's multiply-add peak in GFLOP/s, with the kernels that training uses: the best of
/// several bursts of a few milliseconds.
inline double measure_peak() {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (int burst = 0; burst < 20; ++burst) {
    const Clock::time_point start = Clock::now();
    const double operations = kernels().spin(30'000'000);
    best = std::max(best, operations / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best / 1e9;
}

}  // namespace tandem::detail
