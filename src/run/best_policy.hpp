#pragma once

#include "agent/agent_core.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// The best of a run's periodic evaluations.
class BestPolicy {
 public:
  explicit BestPolicy(const SamplerSpec& recipe) : recipe_(recipe) {}

  /// Keeps the policy unless an earlier one did better; of equals, the later has learned more.
  bool offer(const Policy& policy, double mean_return, std::int64_t steps) {
    steps_ = steps;
    latest_return_ = mean_return;
    if (best_ && mean_return < best_return_) return false;
    best_return_ = mean_return;
    best_ = policy;
    return true;
  }

  const std::optional<Policy>& best() const { return best_; }
  std::optional<double> latest_return() const { return latest_return_; }
  /// Of the latest evaluation; 0 before the first.
  std::int64_t steps() const { return steps_; }

  void persist(Archive& archive) {
    archive.add("steps", steps_);
    archive.add("latest_return", latest_return_);
    if (!latest_return_) return;
    archive.add("best_return", best_return_);
    Actor medium = make_acting_network(recipe_);
    if (!archive.loading()) medium.adopt(*best_);
    archive.add("best", medium);
    if (archive.loading()) best_ = medium.policy();
  }

 private:
  const SamplerSpec& recipe_;
  std::optional<Policy> best_;
  double best_return_ = 0;
  std::optional<double> latest_return_;
  std::int64_t steps_ = 0;
};

}  // namespace tandem::detail
