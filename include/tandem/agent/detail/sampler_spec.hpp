#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>

#include "tandem/agent/exploration.hpp"
#include "tandem/policy/policy.hpp"

namespace tandem::detail {

/// When a driver wants its experience. A *round* is the learning that follows one delivery of
/// steps: all of PPO's epochs over a rollout, or `updates_per_round` updates from replay.
struct UpdateSchedule {
  static constexpr Index unlimited = (std::numeric_limits<Index>::max)();

  /// A stream hands over a segment at this length, or at the end of its episode.
  Index segment_steps = unlimited;
  /// About how many steps arrive between two rounds.
  Index round_steps = 1;
  /// Whether the algorithm learns only from steps of its current weights, so that acting has to
  /// wait for learning. The rollout is then cut as soon as it has `round_steps` steps.
  bool on_policy = false;
  /// How many updates the acting weights are kept behind when there is no sampler thread.
  Index policy_lag = 0;
  /// Whether a round has several slices, between which the weights are not fit to act with.
  bool long_rounds = false;
  /// Whether further threads are samplers unless the user says otherwise.
  bool asynchronous = false;

  /// Whether the policy network's last output is kept with each step, as its state's value.
  bool keeps_values = false;

  /// Whether acting and learning alternate after a number of steps that is known beforehand.
  bool fixed_rounds() const { return on_policy && round_steps != unlimited; }
};

/// All that it takes to build the acting side of an agent, with no learner and no replay.
struct SamplerSpec {
  PolicySpec policy{};
  NetworkMaker network{};
  std::function<std::unique_ptr<Exploration>()> exploration{};
  UpdateSchedule schedule{};
  std::uint64_t seed = 0;
  /// Lists the algorithm's options, for ranks to compare.
  std::function<void(Fields&)> options{};
  /// What the backend has to tell the user, if anything.
  std::string notice{};
};

}  // namespace tandem::detail
