#pragma once

// What a config's `players` and `critic_only` make of a game's spaces.

#include <map>
#include <string>

#include "rollout/games/player_choices.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// For each learner by name, the first player that it plays.
inline std::map<std::string, PlayerId> learners_of(const GameSpec& game,
                                                   const TrainOptions& options) {
  const std::vector<std::string> names =
      learner_names(game, options.players, options.share_policies);
  std::map<std::string, PlayerId> learners;
  for (PlayerId player = 0; player < std::ssize(names); ++player) {
    if (!names[player].empty()) learners.try_emplace(names[player], player);
  }
  return learners;
}

}  // namespace tandem::detail
