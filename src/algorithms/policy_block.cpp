#include "tandem/algorithms/detail/policy_block.hpp"

#include <algorithm>

#include "tandem/math/detail/kernels.hpp"
#include "tandem/models/detail/checks.hpp"

namespace tandem::detail {

Blocks& PolicyBlock::start(Blocks& blocks, const Minibatch& batch, Index sums) const {
  if (batch.extras.columns() == 0)
    refuse("a policy gradient needs each action's log-probability; explore with SampleFromPolicy");
  const Index given = batch.input.observations.rows();
  const Minibatch::InRollout& source = batch.in_rollout;
  const PickedRows picked =
      given > 0 ? PickedRows() : PickedRows{source.observations, source.rows, source.serial};
  require_actions(batch.actions, given + std::ssize(picked.rows), distribution.heads().size());
  blocks.start(batch.input, sums, picked);
  return distribution.masked() ? blocks : blocks.unread_on_host();
}

void PolicyBlock::score(const RowBlock& block, const Minibatch& batch, const Outputs& outputs) {
  distribution.set(outputs.of_policy, block.input.observations, outputs.log_deviations);
  distribution.score(block.of(batch.actions));
  values = outputs.of_baseline.rows() > 0 ? std::span(outputs.of_baseline.data(), block.rows)
                                          : distribution.values();
  const std::span<const float> log_probs = distribution.log_probs();
  ratios.resize(block.rows);
  for (Index row = 0; row < block.rows; ++row)
    ratios[row] = log_probs[row] - batch.extras(block.first + row, 0);
  kernels().apply(Function::exp, block.rows, ratios.data());
  at_log_probs.assign(block.rows, 0);
  at_values.assign(block.rows, 0);
}

RolloutBatch PolicyBlock::part_of(const RolloutBatch& rollout, const RowBlock& block) {
  const Index first = block.first_sequence;
  const Index count =
      block.rows == rollout.rows() ? std::ssize(rollout.segments) : std::ssize(block.input.lengths);
  if (count == 0) refuse("a RolloutBatch needs the rows of each segment in its input's lengths");
  segments.clear();
  for (const RolloutSegment& segment : rollout.segments.subspan(first, count)) {
    segments.push_back({segment.first_row - block.first, segment.steps});
    if (segment.next && *segment.next < first + count) segments.back().next = *segment.next - first;
  }
  std::ranges::copy(values, block.of(rollout.values).begin());
  return {{.input = block.input,
           .actions = block.of(rollout.actions),
           .extras = block.of(rollout.extras),
           .values = block.of(rollout.values),
           .advantages = block.of(rollout.advantages),
           .returns = block.of(rollout.returns)},
          block.of(rollout.rewards),
          block.of(rollout.discounts),
          segments};
}

ConstMatrixView PolicyBlock::gradient(float entropy_weight, std::span<double> at_log_deviations) {
  at_entropies.assign(entropy_weight != 0 ? ratios.size() : 0, 0);
  for (std::size_t i = 0; entropy_weight != 0 && i < segments.size(); ++i)
    std::ranges::fill(segments[i].of(std::span(at_entropies)), entropy_weight);
  const ConstMatrixView at_outputs = distribution.gradient({at_log_probs, at_entropies, at_values});
  std::ranges::copy(distribution.at_log_deviations(), at_log_deviations.begin());
  return at_outputs;
}

}  // namespace tandem::detail
