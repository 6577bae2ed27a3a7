#pragma once

// What a run's `players` and `share_policies` say of each player of a game.

#include <map>
#include <string>
#include <vector>

#include "tandem/env/game.hpp"
#include "tandem/rollout/players.hpp"

namespace tandem::detail {

using PlayerChoices = std::map<std::string, PlayerChoice>;

/// Adds the option `players`. A null takes an entry out.
void add_players(Fields& table, PlayerChoices& choices);

/// For each player, the choice under its name, its team's, or else the longest pattern that fits.
/// Null where there is none. It refuses a key that stands for no player.
std::vector<const PlayerChoice*> choices_by_player(const GameSpec& game,
                                                   const PlayerChoices& choices);

/// For each player, the name of the learner that a config makes for it. Empty for a fixed player.
/// It refuses players who would share a learner and have different spaces.
std::vector<std::string> learner_names(const GameSpec& game, const PlayerChoices& choices,
                                       bool share_policies);

/// Refuses a learner's name that could not start a file's.
void require_learner_name(const std::string& name);

}  // namespace tandem::detail
