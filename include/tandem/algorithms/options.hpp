#pragma once

// Bases for the options of your own algorithm. Their members mean what the stock algorithms'
// options of the same names do. Derive from one, change its defaults in your constructor, and call
// its `fields` from yours.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/algorithms/detail/shared_fields.hpp"
#include "tandem/drivers/plans.hpp"
#include "tandem/models/distribution_model.hpp"

namespace tandem {

/// The options that every algorithm has.
struct AlgorithmOptions {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 1e-3;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{};
  std::optional<double> max_gradient_norm{};
  std::optional<double> max_gradient_value{};

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
  }
};

/// The options that a `PolicyGradientAlgorithm` reads.
struct PolicyGradientOptions : AlgorithmOptions {
  std::optional<NetworkOptions> critic_network{};
  std::optional<Schedule> critic_learning_rate{};
  std::optional<AnyOptimizer> critic_optimizer{};
  std::vector<std::string> critic_only{};
  Schedule entropy_coefficient = 0;
  double value_coefficient = 0.5;
  DistributionOptions distribution{};
  std::optional<bool> shared_trunk{};
  bool normalize_observations = false;
  bool normalize_rewards = false;

  void fields(Fields& table) {
    AlgorithmOptions::fields(table);
    detail::add_critic_fields(table, *this);
    detail::add_on_policy_fields(table, *this);
  }
};

/// The options of an algorithm that learns from replay. `replay_plan` reads those of the replay.
/// `target_every`, `tau` and `loss` are for you to pass to your model.
struct OffPolicyOptions : AlgorithmOptions {
  std::int64_t batch_size = 64;
  ReplayOptions replay{};
  std::int64_t warmup_steps = 1'000;
  std::int64_t update_every = 1;
  std::int64_t updates_per_round = 1;
  std::int64_t target_every = 1;
  double tau = 0.005;
  std::int64_t n_step = 1;
  AnyLoss loss = SquaredError{};
  bool normalize_observations = false;
  bool normalize_rewards = false;

  void fields(Fields& table) {
    AlgorithmOptions::fields(table);
    detail::add_replay_fields(table, *this);
  }
};

/// The limits on the gradient that an algorithm's options ask for, to make a `Descent` with.
template <class Options>
Clipping clipping_of(const Options& options) {
  return {.norm = options.max_gradient_norm, .value = options.max_gradient_value};
}

/// The plan that `OffPolicyOptions` describe.
template <class Options>
ReplayPlan replay_plan(const Options& options) {
  return {.replay = options.replay,
          .batch_size = options.batch_size,
          .warmup_steps = options.warmup_steps,
          .update_every = options.update_every,
          .updates_per_round = options.updates_per_round,
          .n_step = options.n_step};
}

namespace detail {

template <class Options, Network N>
void add_critic(Descent& descent, const N& critic, const Options& options) {
  descent.add(critic, options.critic_optimizer.value_or(options.optimizer),
              options.critic_learning_rate.value_or(options.learning_rate));
}

}  // namespace detail
}  // namespace tandem
