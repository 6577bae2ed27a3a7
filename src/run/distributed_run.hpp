#pragma once

// `train` on several ranks: all check that their options agree, rank 0 runs the trainer while the
// others serve it, and all return rank 0's result.

#include "distributed/rank_context.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// Null unless the run has more than one rank.
ProcessGroup* process_group_in(const TrainOptions& options);

/// What every rank calls in place of training alone. Rank 0 runs `lead`. Of the other ranks, only
/// replicas need their `agent`.
TrainResult train_together(const SamplerSpec& spec, AgentCore* agent,
                           const EnvironmentSource& source, const TrainOptions& options,
                           const std::function<TrainResult()>& lead);

}  // namespace tandem::detail
