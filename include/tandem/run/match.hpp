#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "tandem/env/detail/source.hpp"
#include "tandem/rollout/players.hpp"

namespace tandem {

struct MatchOptions {
  std::int64_t games = 200;
  /// Decides the games' starts and every random move.
  std::int64_t seed = 0;
  /// In place of the game's own `GameSpec::random_opening`.
  std::optional<std::int64_t> random_opening{};
  /// A game is cut off at this step, and the greater return wins.
  std::int64_t episode_limit = 100'000;

  void fields(Fields& table) {
    table.add("games", games, "Games to play.", Range::between(1, 1e7));
    table.add("seed", seed, "Decides every random number.", Range::at_least(0));
    table.add("random_opening", random_opening, "The first steps, which are played at random.",
              Range::at_least(0));
    table.add("episode_limit", episode_limit, "The step at which a game is cut off.",
              Range::at_least(1));
  }
};

/// From the first player's side.
struct MatchResult {
  std::int64_t wins = 0;
  std::int64_t draws = 0;
  std::int64_t losses = 0;
  /// The mean of 1 for a win, 0.5 for a draw and 0 for a loss.
  double score = 0;
  /// Wilson's 95% confidence interval of the score. Draws make it a little too wide.
  double low = 0;
  double high = 0;
  /// A game that repeats another move for move is no new evidence, so the interval is that of this
  /// many games.
  std::int64_t distinct_games = 0;
};

namespace detail {
MatchResult play_match(const PlayerChoice& first, const PlayerChoice& second,
                       const BatchFactory& factory, const MatchOptions& options);
}

/// Plays two fixed players against each other in the game that `factory` makes:
///
///     play_match({.policy = policy}, {.fixed = "minimax"}, [] { return ConnectFour(); });
///
/// The first takes each team in turn, with the same seed, and the second plays all the others. A
/// policy only takes the teams whose spaces it has.
template <class Factory>
MatchResult play_match(const PlayerChoice& first, const PlayerChoice& second, Factory factory,
                       const MatchOptions& options = {}) {
  return detail::play_match(first, second, detail::batch_factory(std::move(factory)), options);
}

}  // namespace tandem
