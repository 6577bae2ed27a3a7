#pragma once

#include <algorithm>
#include <string_view>

#include "tandem/models/detail/policy_spec.hpp"

namespace tandem::detail {

/// The acting side that an algorithm's options describe. `decode` gives each field's decoding.
template <class Options, class Decode>
PolicySpec acting_spec(const EnvironmentSpec& spec, const Options& options, const Decode& decode) {
  PolicySpec policy{
      .environment = spec, .network = options.network, .history = options.history_len};
  for (const Field& field : spec.action.fields()) policy.decodings.push_back(decode(field));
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

}  // namespace tandem::detail
