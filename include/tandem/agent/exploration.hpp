#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "tandem/core/matrix.hpp"
#include "tandem/core/random.hpp"

namespace tandem {

namespace detail {
class ActingNetwork;
class Collector;
class Communicator;
}  // namespace detail

/// The streams that await an action, a row each. An `Exploration` fills in their actions.
class ActionBatch {
 public:
  Index size() const { return observations_.rows(); }
  /// The environment steps taken so far, for schedules.
  std::int64_t steps() const { return steps_; }

  /// The policy network's raw outputs: for a `bounded_policy`, before the tanh. The first call runs
  /// the network, so a batch of purely random actions costs no forward pass.
  ConstMatrixView outputs();

  /// One row's action mask: a byte for each choice, nonzero where it is legal. Empty without masks.
  std::span<const std::uint8_t> mask(Index row) const;

  /// To be filled, in the learner's units: a choice numbered from 0, or for a `bounded_policy` a
  /// number within [-1, 1]. Tandem converts them to the environment's.
  MatrixView actions() const { return records_.column_range(0, action_size_); }
  /// To be filled with `extras_size()` numbers, which are stored with the step in a rollout.
  MatrixView extras() const {
    return records_.column_range(action_size_, records_.columns() - action_size_);
  }
  /// The `episode_state_size` numbers that each stream keeps between its steps. An episode starts
  /// at 0.
  MatrixView episode_state() const { return episode_state_; }

  /// Fills one row of the actions with the deterministic policy's.
  void act_greedily(Index row);
  /// Fills one row of the actions at random, each legal action as likely as any other. Refuses an
  /// action that is neither a choice nor that of a `bounded_policy`.
  void act_uniformly(Index row, Random& random);

 private:
  friend detail::Collector;
  // Tandem's own strategies also read the learned deviations, and perturb the weights.
  friend detail::ActingNetwork& network_of(const ActionBatch& batch) { return *batch.network_; }
  friend ConstMatrixView observations_of(const ActionBatch& batch) { return batch.observations_; }

  ActionBatch() = default;
  /// Refuses actions that are not finite, out of range or masked out.
  void require_valid() const;

  detail::ActingNetwork* network_ = nullptr;
  ConstMatrixView observations_;
  MatrixView states_;  // The network's recurrent state, which `outputs` advances.
  MatrixView episode_state_;
  MatrixView records_;  // Each row's action, then its extras.
  Index action_size_ = 0;
  std::int64_t steps_ = 0;
  std::optional<ConstMatrixView> outputs_;
};

/// An exploration strategy: how an algorithm chooses its actions while it trains. Each thread or
/// rank that acts has a copy. Keep what has to last between steps in `ActionBatch::episode_state`,
/// which is saved in checkpoints; members are not.
class Exploration {
 public:
  virtual ~Exploration() = default;

  /// The numbers that each stream keeps, given how many its action has.
  virtual Index episode_state_size(Index /*action_size*/) const { return 0; }
  /// The numbers that are stored with each step besides the action.
  virtual Index extras_size() const { return 0; }
  virtual void choose(ActionBatch& batch, Random& random) = 0;

 private:
  // For the population driver's strategy, which deals the members among episodes and ranks.
  friend detail::Archive;
  friend detail::Collector;
  virtual void persist(detail::Archive& /*archive*/) {}
  virtual void set_ranks(const detail::Communicator* /*ranks*/) {}
};

}  // namespace tandem
