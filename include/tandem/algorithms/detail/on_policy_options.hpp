#pragma once

// The options that PPO and IMPALA share.

#include "tandem/algorithms/detail/common_options.hpp"
#include "tandem/models/distribution_model.hpp"

namespace tandem::detail {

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
  add_normalization_field(table, options);
  table.add("normalize_rewards", options.normalize_rewards,
            "Divides rewards by the deviation of the return.");
}

template <class Options>
bool has_own_critic(const Options& options) {
  return options.critic_network || options.critic_learning_rate || options.critic_optimizer ||
         !options.critic_only.empty();
}

template <class Options>
void resolve_on_policy(Options& options) {
  options.shared_trunk =
      options.shared_trunk.value_or(options.network.recurrent && !has_own_critic(options));
  resolve(options.network, {Activation::tanh, Initializer::orthogonal, 0.01});
  if (options.critic_network)
    resolve(*options.critic_network, {Activation::tanh, Initializer::orthogonal, 1});
}

/// The acting side that they describe.
template <class Options>
PolicySpec stochastic_policy(const EnvironmentSpec& spec, const Options& options) {
  const bool shared = options.shared_trunk.value_or(false);
  if (shared && has_own_critic(options)) {
    refuse(
        "with shared_trunk there is no separate critic for critic_network, critic_learning_rate, "
        "critic_optimizer or critic_only; leave out one or the other");
  }
  if (options.critic_network && options.critic_network->recurrent) {
    refuse("a separate critic cannot be recurrent; use a recurrent network with shared_trunk");
  }
  if (any_embedder(options.network, [](const Embedder& one) { return one.dropout > 0; })) {
    refuse(
        "dropout in a stochastic policy would falsify its probability ratios; use "
        "entropy_coefficient, or put the dropout in critic_network");
  }
  stochastic_heads(spec, options.distribution);
  PolicySpec policy = acting_spec(spec, options, [&](const Field& field) {
    return stochastic_decoding(field, options.distribution);
  });
  policy.extra_outputs = shared ? 1 : 0;
  return policy;
}

}  // namespace tandem::detail
