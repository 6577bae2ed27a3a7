#pragma once

// Options cannot inherit members, so the rows that several field tables share are declared here.

#include <cstdint>

#include "tandem/algorithms/detail/acting_spec.hpp"
#include "tandem/core/fields.hpp"
#include "tandem/core/metrics.hpp"
#include "tandem/core/random.hpp"
#include "tandem/nn/descent.hpp"

namespace tandem::detail {

inline constexpr Range a_count = Range::between(1, 1e9);

template <class Options>
void add_leading_fields(Fields& table, Options& options) {
  table.add("seed", options.seed, "Decides every random number of the run.", Range::at_least(0));
  table.add("gamma", options.gamma,
            "The discount. The agent looks about 1 / (1 - gamma) steps ahead.",
            Range::between(0, 1));
  table.add("learning_rate", options.learning_rate,
            "A number or a schedule. Lower it if learning is unstable.", a_learning_rate);
  table.add("network", options.network, "The acting network.");
  table.add("history_len", options.history_len,
            "The networks see this many of the latest observations.", Range::between(1, 1e4));
}

template <class Options>
void add_normalization_field(Fields& table, Options& options) {
  table.add("normalize_observations", options.normalize_observations,
            "Standardises real observations. For sensors whose scale is far from 1.");
}

template <class Options>
void add_optimizer_fields(Fields& table, Options& options) {
  table.add("optimizer", options.optimizer, "sgd, rmsprop, adam, adamw, or a registered name.");
  table.add("max_gradient_norm", options.max_gradient_norm,
            "Scales down a gradient with a larger norm.", Range::above(0));
  table.add("max_gradient_value", options.max_gradient_value, "Limits each element of a gradient.",
            Range::above(0));
}

template <class Options>
void add_critic_fields(Fields& table, Options& options) {
  table.add("critic_network", options.critic_network,
            "Unset: the same layers as the acting network.");
  table.add("critic_learning_rate", options.critic_learning_rate, "Unset: learning_rate.",
            a_learning_rate);
  table.add("critic_optimizer", options.critic_optimizer, "Unset: optimizer.");
  table.add("critic_only", options.critic_only,
            "Observation fields that the policy does not see, and does not need once shipped.");
}

template <class Options>
Descent make_descent(const Options& options) {
  return Descent({.norm = options.max_gradient_norm, .value = options.max_gradient_value});
}

/// One step of the optimizer, with its diagnostics.
inline void take_step(Descent& descent, std::int64_t steps, Metrics& metrics) {
  metrics.set("train/gradient_norm", descent.step(steps));
  metrics.set("train/learning_rate", descent.learning_rate(steps));
}

template <class Options, Network N>
void add_critic(Descent& descent, const N& critic, const Options& options) {
  descent.add(critic, options.critic_optimizer.value_or(options.optimizer),
              options.critic_learning_rate.value_or(options.learning_rate));
}

template <class Options>
std::uint64_t seed_for(const Options& options, SeedUse use, std::uint64_t index = 0) {
  return derive_seed(static_cast<std::uint64_t>(options.seed), use, index);
}

}  // namespace tandem::detail
