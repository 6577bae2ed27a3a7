#pragma once

#include <chrono>

#include "platform/thread_pool.hpp"

namespace tandem::detail {

/// Steps several batches on a thread pool. Steps that are quicker than waking a thread stay on the
/// caller's.
class ParallelSteps {
 public:
  explicit ParallelSteps(ThreadPool& threads) : threads_(threads) {}

  template <class StepPart>
  void run(Index parts, const StepPart& step_part) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::microseconds worthwhile(10);
    const Clock::time_point start = Clock::now();
    threads_.run(parts, Task(&step_part), slow_ ? parts : 1);
    // Two in a row, as any one step may be interrupted.
    const bool long_one = Clock::now() - start > worthwhile;
    slow_ = long_one && last_was_long_;
    last_was_long_ = long_one;
  }

 private:
  ThreadPool& threads_;
  bool slow_ = true;
  bool last_was_long_ = true;
};

}  // namespace tandem::detail
