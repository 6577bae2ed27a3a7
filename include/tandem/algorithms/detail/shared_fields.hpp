#pragma once

// The rows that several algorithms' field tables share. The stock options inherit nothing, so that
// every member can be designated, and these templates find the members by their names.

#include "tandem/core/fields.hpp"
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
void add_normalization_fields(Fields& table, Options& options) {
  add_normalization_field(table, options);
  table.add("normalize_rewards", options.normalize_rewards,
            "Divides rewards by the deviation of the return.");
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
void add_on_policy_fields(Fields& table, Options& options) {
  table.add("entropy_coefficient", options.entropy_coefficient,
            "The entropy bonus. Raise it if the policy settles too early.", Range::at_least(0));
  table.add("value_coefficient", options.value_coefficient,
            "The weight of the squared value error.", Range::at_least(0));
  table.add("distribution", options.distribution, "The policy's distribution.");
  table.add("shared_trunk", options.shared_trunk,
            "One network gives the policy and the value. Unset: only if it is recurrent and no "
            "critic option is set.");
  add_normalization_fields(table, options);
}

template <class Options>
void add_epoch_fields(Fields& table, Options& options) {
  table.add("rollout_steps", options.rollout_steps,
            "Steps in a rollout, over all environments together.", a_count);
  table.add("epochs", options.epochs, "Passes over each rollout.", a_count);
}

template <class Options>
void add_epsilon_field(Fields& table, Options& options) {
  table.add("epsilon", options.epsilon,
            "The chance of a random action. Decay it more slowly when rewards are rare.",
            Range::between(0, 1));
}

template <class Options>
void add_replay_fields(Fields& table, Options& options) {
  table.add("batch_size", options.batch_size, "Steps drawn from replay for each update.",
            Range::between(1, 1e6));
  table.add("replay", options.replay, "The store of past steps.");
  table.add("warmup_steps", options.warmup_steps,
            "Steps of random actions before the first update.", Range::at_least(0));
  table.add("update_every", options.update_every,
            "Environment steps between two rounds of updates.", a_count);
  table.add("updates_per_round", options.updates_per_round,
            "Raise it when steps cost more than updates.", a_count);
  table.add("target_every", options.target_every,
            "Updates between two moves of the target networks.", a_count);
  table.add("tau", options.tau, "How far the targets move; 1 is a hard copy.", Range::share());
  table.add("n_step", options.n_step,
            "Steps of real reward in each target. More learn faster, with more bias.", a_count);
  table.add("loss", options.loss,
            "On the error of a Q value: squared, huber, or a registered name.");
  add_normalization_fields(table, options);
}

template <class Options>
void add_actor_critic_fields(Fields& table, Options& options) {
  add_leading_fields(table, options);
  add_optimizer_fields(table, options);
  add_critic_fields(table, options);
  add_replay_fields(table, options);
  table.add(
      "n_critics", options.n_critics,
      "Targets take the least of their values, or pool their quantiles, against overestimation.",
      Range::between(1, 1000));
}

template <class Options>
void add_td3_fields(Fields& table, Options& options) {
  table.add("noise", options.noise, "Exploration.");
  table.add("policy_delay", options.policy_delay,
            "Updates of the critics for each of the actor, and in td3 of the targets.", a_count);
  table.add("target_noise", options.target_noise,
            "The deviation of the noise that smooths the target's action.", Range::at_least(0));
  table.add("target_noise_clip", options.target_noise_clip, "The limit on that noise.",
            Range::at_least(0));
}

template <class Options>
void add_quantile_fields(Fields& table, Options& options) {
  table.add(
      "quantiles", options.quantiles,
      "Learns each return's distribution, and not just its mean. Use it with the huber loss.");
}

}  // namespace tandem::detail
