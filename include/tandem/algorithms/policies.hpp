#pragma once

// The kinds of policy that an algorithm can train and ship. Each function refuses an action or an
// option that its kind cannot serve, and `algorithm` is the name for that message.
//
// They read `network` and `history_len` from the options, and `normalize_observations` and
// `critic_only` if the options have them. `extra_outputs` follow the action's own outputs, and the
// shipped policy ignores them.

#include <algorithm>
#include <string_view>

#include "tandem/models/detail/policy_spec.hpp"

namespace tandem {

/// Describes a policy's network, and how its outputs become actions. Get one from the functions in
/// this header; its members are not part of the interface.
using PolicySpec = detail::PolicySpec;

namespace detail {

/// `decode` gives the decoding of each field of the action.
template <class Options, class Decode>
PolicySpec policy_of(const EnvironmentSpec& environment, const Options& options,
                     Index extra_outputs, const Decode& decode) {
  PolicySpec policy{.environment = environment,
                    .network = options.network,
                    .extra_outputs = extra_outputs,
                    .history = options.history_len};
  for (const Field& field : environment.action.fields()) policy.decodings.push_back(decode(field));
  if constexpr (requires { options.normalize_observations; })
    policy.normalized = options.normalize_observations;
  if constexpr (requires { options.critic_only; }) {
    policy.critic_only = options.critic_only;
    for (const std::string& name : options.critic_only) {
      if (!options.critic_network || !options.network.embedders.contains(name)) continue;
      refuse("'", name,
             "' is critic_only, so its embedder belongs in critic_network rather than network");
    }
  }
  return policy;
}

inline void refuse_recurrence(std::string_view algorithm, const NetworkOptions& network) {
  if (network.recurrent)
    refuse(algorithm, " cannot train a recurrent network; use history_len, or ppo or impala");
}

template <class Test>
bool any_embedder(const NetworkOptions& network, const Test& test) {
  return (network.embedder && test(*network.embedder)) ||
         std::any_of(network.embedders.begin(), network.embedders.end(),
                     [&](const auto& entry) { return test(entry.second); });
}

inline bool has_dropout(const NetworkOptions& network) {
  return any_embedder(network, [](const Embedder& one) { return one.dropout > 0; });
}

}  // namespace detail

/// For discrete actions: an output for each choice, and the policy takes the greatest legal one.
/// Without extra outputs, the shipped policy gives that output as the state's value.
template <class Options>
PolicySpec q_policy(std::string_view algorithm, const EnvironmentSpec& environment,
                    const Options& options, Index extra_outputs = 0) {
  for (const Field& field : environment.action.fields()) {
    if (field.kind != Kind::real) continue;
    detail::refuse(algorithm, " needs discrete actions, but the action is ",
                   detail::describe(environment.action),
                   "; use ppo or impala, or ddpg, td3 or sac if all of it is real");
  }
  detail::refuse_recurrence(algorithm, options.network);
  PolicySpec policy = detail::policy_of(environment, options, extra_outputs,
                                        [](const Field&) { return detail::Decoding::categorical; });
  if (extra_outputs == 0) policy.kind = detail::PolicyKind::q_values;
  return policy;
}

/// For bounded real actions: an output for each element, whose tanh is stretched over the bounds.
template <class Options>
PolicySpec bounded_policy(std::string_view algorithm, const EnvironmentSpec& environment,
                          const Options& options, Index extra_outputs = 0) {
  for (const Field& field : environment.action.fields()) {
    if (field.kind != Kind::real) {
      detail::refuse(algorithm, " needs real actions, but the action is ",
                     detail::describe(environment.action),
                     "; use ppo or impala, or dqn if all of it is discrete");
    }
    if (!field.bounded()) {
      detail::refuse(algorithm, " needs finite bounds on every action, but ",
                     detail::describe(Space({field})),
                     " lacks some; give the Box its bounds, or use ppo");
    }
  }
  detail::refuse_recurrence(algorithm, options.network);
  return detail::policy_of(environment, options, extra_outputs,
                           [](const Field&) { return detail::Decoding::tanh; });
}

/// For any action: a discrete field as in `q_policy`, a bounded one as in `bounded_policy`, and an
/// unbounded one as the output itself.
template <class Options>
PolicySpec deterministic_policy(const EnvironmentSpec& environment, const Options& options) {
  using detail::Decoding;
  return detail::policy_of(environment, options, 0, [](const Field& field) {
    if (field.kind != Kind::real) return Decoding::categorical;
    return field.bounded() ? Decoding::tanh : Decoding::gaussian;
  });
}

}  // namespace tandem
