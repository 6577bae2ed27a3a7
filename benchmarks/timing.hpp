#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>

namespace tandem::benchmark {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Times `work(i)` over `count` calls, and keeps the least seconds a call of all its runs. Keep one
/// for each rival, and run them in turn.
struct BestTime {
  double seconds = std::numeric_limits<double>::infinity();

  template <class Work>
  void run(std::int64_t count, const Work& work) {
    const Clock::time_point start = Clock::now();
    for (std::int64_t i = 0; i < count; ++i) work(i);
    seconds = std::min(seconds, seconds_since(start) / static_cast<double>(count));
  }
};

}  // namespace tandem::benchmark
