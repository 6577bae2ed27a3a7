#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace tandem::detail {

/// Finds out whether the learner is faster with its thread pool or on one thread, and keeps
/// checking, since that depends on what else the cores are doing. The weights are the same either
/// way.
class ThreadTuner {
 public:
  bool use_pool() const { return pool_is_best_ != trying_; }

  /// The learner took that long over those minibatches, working as `use_pool` said.
  void record(double seconds, std::int64_t minibatches) {
    if (minibatches == 0) return;
    seconds_ += seconds;
    minibatches_ += minibatches;
    if (seconds_ < shortest_trial) return;
    const double length = std::exchange(seconds_, 0);
    const double cost = length / static_cast<double>(std::exchange(minibatches_, 0));
    if (!trying_) {
      best_cost_ = best_cost_ > 0 ? (best_cost_ + cost) / 2 : cost;
      if (!pool_is_best_ || cost < surely_worthwhile) until_trial_ -= length;
      trying_ = until_trial_ <= 0;
      return;
    }
    trying_ = false;
    // Trials may lose a hundredth of the time. One that wins is checked again soon.
    until_trial_ = length * std::max(3.0, 100 * (1 - best_cost_ / cost));
    if (cost >= best_cost_) return;
    pool_is_best_ = !pool_is_best_;
    best_cost_ = cost;
  }

 private:
  /// Long enough for the weights to settle in the caches of whoever works on them.
  static constexpr double shortest_trial = 4e-3;
  /// A minibatch that takes this long gains from the pool, and a trial would cost a whole round.
  static constexpr double surely_worthwhile = 2e-3;

  bool pool_is_best_ = true;
  bool trying_ = false;
  double best_cost_ = 0;
  double until_trial_ = 4 * shortest_trial;
  double seconds_ = 0;
  std::int64_t minibatches_ = 0;
};

}  // namespace tandem::detail
