#pragma once

// The stock exploration strategies.

#include <cstdint>
#include <optional>

#include "tandem/agent/exploration.hpp"
#include "tandem/algorithms/noise.hpp"
#include "tandem/models/detail/action_distribution.hpp"

namespace tandem {

/// For a `q_policy`: a random legal action with the chance `epsilon`, and otherwise the greedy one.
class EpsilonGreedy final : public Exploration {
 public:
  /// Every action of the first `warmup_steps` is random.
  EpsilonGreedy(Schedule epsilon, std::int64_t warmup_steps)
      : epsilon_(epsilon), warmup_steps_(warmup_steps) {}

  void choose(ActionBatch& batch, Random& random) override;

 private:
  Schedule epsilon_;
  std::int64_t warmup_steps_;
};

/// For a `bounded_policy`: the deterministic action plus noise, clipped to the bounds.
class ActionNoise final : public Exploration {
 public:
  /// Every action of the first `warmup_steps` is random.
  ActionNoise(const NoiseOptions& noise, std::int64_t warmup_steps)
      : noise_(noise), warmup_steps_(warmup_steps) {}

  Index episode_state_size(Index action_size) const override { return action_size; }
  void choose(ActionBatch& batch, Random& random) override;

 private:
  NoiseOptions noise_;
  std::int64_t warmup_steps_;
};

/// For a `PolicyGradientAlgorithm`: draws from the policy, and stores each action's log-probability
/// as its one extra.
class SampleFromPolicy final : public Exploration {
 public:
  Index extras_size() const override { return 1; }
  void choose(ActionBatch& batch, Random& random) override;

 private:
  std::optional<detail::ActionDistribution> distribution_;
};

/// For an `ImitationPlan`: the deterministic action. Its one extra is 0, until a demonstrated
/// action takes its place in the stored step.
class AwaitDemonstration final : public Exploration {
 public:
  Index extras_size() const override { return 1; }
  void choose(ActionBatch& batch, Random& random) override;
};

}  // namespace tandem
