#pragma once

#include "rollout/experience_source.hpp"
#include "rollout/games/game_stepper.hpp"
#include "rollout/games/self_play.hpp"

namespace tandem::detail {

/// All of it outlives the source.
struct TrainingGames {
  std::vector<GameBatch*> batches;
  /// It starts with the learners.
  Lineup& lineup;
  Seating home;
  /// Unless null, it deals the seats in place of `home`.
  SelfPlay* self_play;
};

/// The trainer's thread acts, and the pool steps the batches.
std::unique_ptr<ExperienceSource> game_source(const TrainingGames& games,
                                              const StepperOptions& options, ThreadPool& threads);

}  // namespace tandem::detail
