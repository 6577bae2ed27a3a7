#pragma once

// A run over several ranks. Rank 0 has the trainer, with a feed that reaches the others; they wait
// for its orders. An algorithm that can learn from stale weights makes them samplers
// (rank_samplers.cpp), and any other makes them replicas of the learner (replicas.cpp).

#include "run/environment_pool.hpp"
#include "run/feed.hpp"
#include "run/party.hpp"

namespace tandem::detail {

/// Null unless the run has more than one rank.
Party* party_in(const TrainOptions& options);

/// Refuses options that are out of range, and an agent, unless null, whose learner is taken.
void require_ready(AgentCore* agent, const TrainOptions& options);

/// What every rank calls in place of training alone. Rank 0 runs `lead`. Of the others, only
/// replicas need their `agent`.
TrainResult train_together(const SamplerRecipe& recipe, AgentCore* agent,
                           const EnvironmentSource& source, const TrainOptions& options,
                           const std::function<TrainResult()>& lead);

/// One rank's place in the run. Making it is a collective call.
struct Seat {
  /// `leader` is rank 0's agent, and null on the others.
  Seat(const SamplerRecipe& recipe, const TrainOptions& options, EnvironmentPool& pool, Team& team,
       AgentCore* leader);

  /// Rank 0 tells the others to play for that many steps, or with 0 that the run is over.
  Index order(Index stretch = 0) const;

  Party& party;
  /// Null on a rank 0 that only learns.
  EnvironmentBatch* batch = nullptr;
  StepperOptions stepping{};
  /// Of all the ranks.
  Index environments = 0;
  /// For its collector.
  std::uint32_t source = 0;
};

// Rank 0's side of each kind of run, and the others'. Those return when the run is over.
std::unique_ptr<Feed> rank_sampler_feed(AgentCore& agent, const Seat& seat);
void serve_as_sampler(const SamplerRecipe& recipe, const Seat& seat);
std::unique_ptr<Feed> replica_feed(AgentCore& agent, const Seat& seat);
void serve_as_replica(AgentCore& agent, const Seat& seat);

}  // namespace tandem::detail
