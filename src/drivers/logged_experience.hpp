#pragma once

#include <functional>
#include <optional>
#include <string>

#include "memory/demonstration_reader.hpp"
#include "tandem/drivers/plans.hpp"
#include "tandem/memory/detail/replay.hpp"
#include "tandem/models/detail/policy_spec.hpp"

namespace tandem::detail {

/// The steps of `replay.demonstrations`, in a replay of their own so that none is ever overwritten.
class LoggedExperience {
 public:
  /// `show` sees each step as it is stored.
  LoggedExperience(const PolicySpec& policy, const ReplayPlan& plan, double gamma,
                   const std::function<void(const Segment&)>& show);

  const std::string& notice() const { return notice_; }
  std::uint64_t hash() const { return hash_; }
  Replay& replay() { return replay_; }
  /// The rows of `own`, if it has any, and then those of `logged`. The views live until the next
  /// call.
  Transitions join(const Transitions& own, const Transitions& logged);

 private:
  LoggedExperience(const PolicySpec& policy, const ReplayPlan& plan, double gamma,
                   const std::function<void(const Segment&)>& show, Demonstrations all);

  std::string notice_;
  std::uint64_t hash_;
  Replay replay_;
  Matrix observations_;
  Matrix actions_;
  Matrix next_observations_;
  std::vector<float> rewards_;
  std::vector<float> discounts_;
  std::vector<float> weights_;
};

}  // namespace tandem::detail
