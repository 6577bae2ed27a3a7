#pragma once

// Games in which nobody learns: evaluations and matches.

#include <optional>
#include <vector>

#include "rollout/games/game_stepper.hpp"
#include "run/evaluation/evaluation_episodes.hpp"
#include "tandem/run/match.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

struct Contest {
  Lineup lineup;
  /// The games take these in turn, and each turn through them has one seed.
  std::vector<Seating> seatings{};
  Index random_opening = lineup.game().random_opening;
};

/// Adds a scored controller for each policy, and returns their indices.
std::vector<Index> add_scored(Lineup& lineup, const std::map<std::string, Policy>& policies);
/// Self-play that names none gets random moves.
std::optional<PlayerChoice> evaluation_opponent(const TrainOptions& options);
/// How a run with those options evaluates its learners' policies, which become the lineup's first
/// controllers.
Contest evaluation_contest(const GameSpec& game, const std::map<std::string, Policy>& policies,
                           const TrainOptions& options);

/// A batch of the game for playing that many, large enough for batched inference to pay.
std::unique_ptr<GameBatch> make_contest_games(const BatchFactory& factory, BatchRequest request,
                                              std::int64_t games);
/// The scored policies play at the temperature of `options`. Empty if it was interrupted.
std::optional<PlayedEpisodes> play_games(Contest& contest, GameBatch& batch,
                                         const EvaluateOptions& options,
                                         const EvaluationControl& control);

/// For a match whose first player has that temperature.
EvaluateOptions match_evaluation(const MatchOptions& options, double temperature);
MatchResult match_result(const PlayedEpisodes& played);

}  // namespace tandem::detail
