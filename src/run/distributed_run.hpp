#pragma once

// A run over several ranks. Rank 0 has the trainer, with a feed that reaches the others; they wait
// for its orders. An algorithm that can learn from stale weights makes them samplers
// (rank_samplers.cpp), and any other makes them replicas of the learner (replicas.cpp).

#include "distributed/process_group.hpp"
#include "rollout/environment_pool.hpp"
#include "rollout/experience_source.hpp"

namespace tandem::detail {

/// Null unless the run has more than one rank.
ProcessGroup* process_group_in(const TrainOptions& options);

/// Refuses options that are out of range, and an agent, unless null, whose learner is taken.
void require_ready(AgentCore* agent, const TrainOptions& options);

/// What every rank calls in place of training alone. Rank 0 runs `lead`. Of the others, only
/// replicas need their `agent`.
TrainResult train_together(const SamplerSpec& recipe, AgentCore* agent,
                           const EnvironmentSource& source, const TrainOptions& options,
                           const std::function<TrainResult()>& lead);

/// One rank's place in the run. Making it is a collective call.
struct RankContext {
  /// `leader` is rank 0's agent, and null on the others.
  RankContext(const SamplerSpec& recipe, const TrainOptions& options, EnvironmentPool& pool,
              ThreadPool& team, AgentCore* leader);

  /// Rank 0 tells the others to play for that many steps, or with 0 that the run is over.
  Index order(Index stretch = 0) const;

  ProcessGroup& group;
  /// Null on a rank 0 that only learns.
  EnvironmentBatch* batch = nullptr;
  StepperOptions stepping{};
  /// Of all the ranks.
  Index environments = 0;
  /// For its collector.
  std::uint32_t source = 0;
};

// Rank 0's side of each kind of run, and the others'. Those return when the run is over.
std::unique_ptr<ExperienceSource> sampler_rank_source(AgentCore& agent, const RankContext& context);
void serve_as_sampler(const SamplerSpec& recipe, const RankContext& context);
std::unique_ptr<ExperienceSource> replica_source(AgentCore& agent, const RankContext& context);
void serve_as_replica(AgentCore& agent, const RankContext& context);

}  // namespace tandem::detail
