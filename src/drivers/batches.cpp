#include "tandem/drivers/batches.hpp"

#include <algorithm>

namespace tandem {

void gae(const RolloutBatch& rollout, float lambda) {
  std::ranges::copy(rollout.values, rollout.returns.begin());
  for (Index i = std::ssize(rollout.segments) - 1; i >= 0; --i) {
    const RolloutSegment& segment = rollout.segments[i];
    // Raising the bootstrap value by lambda times the next segment's first advantage gives the same
    // result as GAE over both segments.
    float& bootstrap = rollout.values[segment.first_row + segment.steps];
    const float own = bootstrap;
    if (segment.next)
      bootstrap += lambda * rollout.advantages[rollout.segments[*segment.next].first_row];
    gae(rollout.trajectory(segment), lambda, segment.of(rollout.advantages));
    bootstrap = own;
  }
  for (Index row = 0; row < rollout.rows(); ++row) rollout.returns[row] += rollout.advantages[row];
}

}  // namespace tandem
