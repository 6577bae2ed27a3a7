#pragma once

// What the parts of a run read from its `TrainOptions`.

#include "rollout/experience_source.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// The steps between periodic evaluations; 0 without any.
std::int64_t evaluation_interval(const TrainOptions& options);
RolloutOptions rollout_options(const TrainOptions& options);
/// Refuses options that are out of range, and an agent, unless null, whose learner is taken.
void require_ready(AgentCore* agent, const TrainOptions& options);

}  // namespace tandem::detail
