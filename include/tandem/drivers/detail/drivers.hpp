#pragma once

// How `AgentOf` gets a driver for a plan. The drivers are compiled once, and call an algorithm
// through its `Rule`.

#include <functional>
#include <memory>

#include "tandem/agent/detail/memory_estimate.hpp"
#include "tandem/agent/detail/sampler_spec.hpp"
#include "tandem/drivers/plans.hpp"
#include "tandem/drivers/update.hpp"
#include "tandem/models/state_dict.hpp"

namespace tandem::detail {

/// What every driver is built from.
struct DriverSetup {
  PolicySpec policy{};
  std::uint64_t seed = 0;
  double gamma = 1;
  bool normalize_rewards = false;
  /// The exploration strategy's `extras_size()`.
  Index extras_size = 0;
  /// The state and the rule refer into it.
  std::shared_ptr<void> algorithm{};
  StateDict state{};
};

/// An algorithm's functions. Those that its plan does not call are empty.
template <class Plan>
struct Rule {
  std::function<typename Plan::Result(const typename Plan::Batch&, const Update&)> update{};
  std::function<void(const NetworkInput&, std::vector<float>& values)> values{};
  std::function<void(const RolloutBatch&)> prepare_rollout{};
  std::function<void(std::span<double>)> prepare_generation{};
};

// These refuse a plan that is out of range, or that cannot train this policy.
UpdateSchedule schedule_of(const RolloutPlan& plan, const PolicySpec& policy);
UpdateSchedule schedule_of(const EpochPlan& plan, const PolicySpec& policy);
UpdateSchedule schedule_of(const ReplayPlan& plan, const PolicySpec& policy);
UpdateSchedule schedule_of(const PopulationPlan& plan, const PolicySpec& policy);
UpdateSchedule schedule_of(const ImitationPlan& plan, const PolicySpec& policy);

// Without any critics, which the plan does not know of.
MemoryEstimate memory_of(const RolloutPlan& plan);
MemoryEstimate memory_of(const EpochPlan& plan);
MemoryEstimate memory_of(const ReplayPlan& plan);
MemoryEstimate memory_of(const PopulationPlan& plan);
MemoryEstimate memory_of(const ImitationPlan& plan);

std::shared_ptr<Driver> make_driver(DriverSetup setup, const RolloutPlan& plan,
                                    Rule<RolloutPlan> rule);
std::shared_ptr<Driver> make_driver(DriverSetup setup, const EpochPlan& plan, Rule<EpochPlan> rule);
std::shared_ptr<Driver> make_driver(DriverSetup setup, const ReplayPlan& plan,
                                    Rule<ReplayPlan> rule);
std::shared_ptr<Driver> make_driver(DriverSetup setup, const PopulationPlan& plan,
                                    Rule<PopulationPlan> rule);
std::shared_ptr<Driver> make_driver(DriverSetup setup, const ImitationPlan& plan,
                                    Rule<ImitationPlan> rule);

/// The population driver explores by itself.
std::unique_ptr<Exploration> make_weight_noise(const PopulationPlan& plan, std::uint64_t seed);

}  // namespace tandem::detail
