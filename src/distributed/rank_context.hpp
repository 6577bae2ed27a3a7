#pragma once

// Collecting experience on several ranks. Rank 0 has the trainer, and the other ranks wait for its
// commands. An algorithm that can learn from stale weights makes them samplers (sampler_ranks.cpp).
// Any other makes them replicas of the learner (replicas.cpp).

#include "distributed/process_group.hpp"
#include "rollout/experience_source.hpp"

namespace tandem::detail {

/// One rank's part in a run. Making it is a collective call.
struct RankContext {
  /// `leader` is rank 0's agent, and null on the other ranks.
  RankContext(ProcessGroup& ranks, const UpdateSchedule& schedule, const RolloutOptions& options,
              EnvironmentPool& pool, ThreadPool& threads, AgentCore* leader);

  ProcessGroup& group;
  /// This rank's environments. Null on a rank 0 that only learns.
  EnvironmentBatch* batch = nullptr;
  StepperOptions stepping{};
  /// Over all the ranks.
  Index environments = 0;
  /// The number of this rank's collector.
  std::uint32_t worker = 0;
};

/// A collective call. Rank 0 gives the number of steps for the others to collect, or 0 when the run
/// is over. The other ranks give nothing, and get that number.
Index exchange_command(ProcessGroup& group, Index steps = 0);

// Rank 0's side of each kind of run.
std::unique_ptr<ExperienceSource> sampler_rank_source(AgentCore& agent, const RankContext& context);
std::unique_ptr<ExperienceSource> replica_source(AgentCore& agent, const RankContext& context);
// The other ranks' side. They return when the run is over.
void serve_as_sampler(const SamplerSpec& spec, const RankContext& context);
void serve_as_replica(AgentCore& agent, const RankContext& context);

}  // namespace tandem::detail
