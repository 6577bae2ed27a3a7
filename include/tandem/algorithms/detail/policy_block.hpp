#pragma once

#include <span>
#include <vector>

#include "tandem/drivers/batches.hpp"
#include "tandem/models/detail/action_distribution.hpp"
#include "tandem/nn/detail/blocks.hpp"

namespace tandem::detail {

/// What a policy gradient holds for one block of rows, and its arithmetic around the step's loss.
struct PolicyBlock {
  struct Outputs {
    ConstMatrixView of_policy;
    /// Empty with a shared trunk.
    ConstMatrixView of_baseline;
    std::span<const float> log_deviations;
  };

  explicit PolicyBlock(ActionDistribution own) : distribution(std::move(own)) {}

  /// Checks the batch, and starts `blocks` on it.
  Blocks& start(Blocks& blocks, const Minibatch& batch, Index sums) const;
  /// Fills the distribution, the values and the ratios. The derivatives start at 0.
  void score(const RowBlock& block, const Minibatch& batch, const Outputs& outputs);
  /// The block as a rollout of its own, with the current values. It also fills `segments`.
  RolloutBatch part_of(const RolloutBatch& rollout, const RowBlock& block);
  /// At the policy's outputs, where each step's entropy has that weight.
  ConstMatrixView gradient(float entropy_weight, std::span<double> at_log_deviations);

  ActionDistribution distribution;
  /// Their rows count from the block's first.
  std::vector<RolloutSegment> segments;
  // A number for each row.
  std::span<const float> values;
  std::vector<float> ratios;
  std::vector<float> at_log_probs;
  std::vector<float> at_values;
  std::vector<float> at_entropies;
};

}  // namespace tandem::detail
