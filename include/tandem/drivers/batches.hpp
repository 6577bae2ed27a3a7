#pragma once

// What the rollout driver hands to an algorithm. The views live until the call returns.

#include <cstdint>
#include <optional>
#include <span>

#include "tandem/math/returns.hpp"
#include "tandem/nn/network.hpp"

namespace tandem {

/// Steps of a rollout, a row each. Observations and rewards are normalised if the options say so.
struct Minibatch {
  /// What a network takes. For a recurrent policy, the rows are sequences with their first states.
  NetworkInput input{};
  /// In the learner's units, as the exploration strategy chose them.
  ConstMatrixView actions{};
  /// What the exploration strategy stored with each action. `SampleFromPolicy` stores one column:
  /// the action's log-probability.
  ConstMatrixView extras{};
  /// The value of each row's state. Under an `EpochPlan` it is what `values` gave before the first
  /// update on this rollout.
  std::span<float> values{};
  /// For the algorithm to fill. They start at 0.
  std::span<float> advantages{};
  /// The targets of the values, also for the algorithm to fill.
  std::span<float> returns{};

  /// Under an `EpochPlan`: all the rollout's observations, and which of them are this minibatch's.
  /// It is for `PolicyGradientAlgorithm::backward`, and a later release may change it.
  struct InRollout {
    ConstMatrixView observations{};
    std::span<const Index> rows{};
    /// Counts the rollouts from 1, so that a GPU knows when its copy of them is out of date.
    std::int64_t serial = 0;
  };
  InRollout in_rollout{};

  Index rows() const { return actions.rows(); }
};

/// Consecutive steps of one environment, with no reset between them.
struct RolloutSegment {
  Index first_row = 0;
  /// The segment has one more row than steps. That last row holds only the next observation, whose
  /// value bootstraps the others.
  Index steps = 0;
  /// The index of the segment in which its episode goes on, if this rollout has one.
  std::optional<Index> next{};

  /// Its steps' entries of an array that has one for each row.
  template <class T>
  std::span<T> of(std::span<T> rows) const {
    return rows.subspan(first_row, steps);
  }
};

/// A whole rollout, in order: one segment after another.
struct RolloutBatch : Minibatch {
  std::span<const float> rewards{};
  /// gamma, or 0 where the step terminates its episode.
  std::span<const float> discounts{};
  std::span<const RolloutSegment> segments{};

  /// The rows without each segment's last.
  Index steps() const { return rows() - std::ssize(segments); }
  /// One segment with its `values`, as `gae` and `vtrace` take it.
  Trajectory trajectory(const RolloutSegment& segment) const {
    return {segment.of(rewards), segment.of(discounts),
            values.subspan(segment.first_row, segment.steps + 1)};
  }
};

/// Demonstrated steps, a row each. For a recurrent policy the rows are sequences.
struct Examples {
  NetworkInput input{};
  /// In the environment's units.
  ConstMatrixView actions{};
  /// Each row's share of the loss. A row with 0 has no action, and only leads up to the next ones.
  std::span<const float> weights{};
  /// If set, the algorithm returns the loss and learns nothing.
  bool only_scored = false;
};

/// Generalised advantage estimation over a rollout, from its `values`. It fills the advantages, and
/// the returns with the lambda returns. It runs on across the segments of one episode.
void gae(const RolloutBatch& rollout, float lambda);

}  // namespace tandem
