#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "tandem/models/detail/policy_spec.hpp"
#include "tandem/nn/network.hpp"

namespace tandem {

/// A network over the environment's observations that the policy does not ship.
struct CriticSpec {
  NetworkOptions options{};
  Index outputs = 1;
  /// The width of its second input, such as an action. 0 means that it has none.
  Index actions = 0;
  /// Networks with different indices start with different weights.
  Index index = 0;
};

/// Finds the action mask that a batch keeps inside each row of its observations.
class ActionMasks {
 public:
  explicit ActionMasks(detail::RowLayout layout) : layout_(std::move(layout)) {}

  /// A byte for each choice of each discrete action field, nonzero where the choice is legal. Empty
  /// if the environment has no masks.
  std::span<const std::uint8_t> of(std::span<const float> observation) const {
    return layout_.mask(observation);
  }

 private:
  detail::RowLayout layout_;
};

/// Builds an algorithm's networks on its backend, seeded from the run's seed. They take
/// observations as the batches hold them: with their history, their masks and any packed images.
template <Backend B>
class NetworkFactory {
 public:
  NetworkFactory(detail::PolicySpec policy, B backend, std::uint64_t seed)
      : policy_(std::move(policy)), backend_(std::move(backend)), seed_(seed) {}

  const EnvironmentSpec& environment() const { return policy_.environment; }
  ActionMasks masks() const { return ActionMasks(policy_.layout()); }

  /// The network that the algorithm's `policy` describes.
  typename B::Network policy() const {
    return backend_.network(policy_.network_spec(),
                            detail::derive_seed(seed_, detail::SeedUse::actor));
  }
  /// Unlike the policy, it sees the `critic_only` fields too.
  typename B::Network critic(const CriticSpec& spec) const {
    return backend_.network(policy_.network_spec(spec.options, spec.outputs, spec.actions),
                            detail::derive_seed(seed_, detail::SeedUse::critic, spec.index));
  }
  /// The same over `inputs` plain numbers, such as another network's outputs, in place of the
  /// observation.
  typename B::Network over_features(Index inputs, const CriticSpec& spec) const {
    return backend_.network({Box({inputs}), spec.outputs, spec.options, spec.actions},
                            detail::derive_seed(seed_, detail::SeedUse::critic, spec.index));
  }

 private:
  detail::PolicySpec policy_;
  B backend_;
  std::uint64_t seed_;
};

}  // namespace tandem
