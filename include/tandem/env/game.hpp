#pragma once

// Environments with several players. docs/games.md has a whole example.

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/sample.hpp"
#include "tandem/core/space.hpp"

namespace tandem {

/// A player's place in `GameSpec::players`.
using PlayerId = Index;

struct PlayerSpec {
  std::string name{};
  EnvironmentSpec spaces{};
  /// Players of one team win and lose together. Empty: a team of its own, with the player's name.
  std::string team{};

  bool operator==(const PlayerSpec&) const = default;
};

struct GameSpec {
  /// All who may ever take part in one game.
  std::vector<PlayerSpec> players{};
  /// The space of `state()`, which is one array. Empty for a game without that function.
  Space state{};
  /// The names that `script()` takes.
  std::vector<std::string> scripts{};
  /// For a game that always starts alike: this many first steps of each evaluation game and each
  /// match are played at random, so that those games differ. Self-play has up to this many.
  Index random_opening = 0;

  /// The spaces for an agent whose critic sees the state: the player's own, with a further field
  /// "state". Name that field in the agent's `critic_only`. A plain observation becomes the field
  /// "observation".
  EnvironmentSpec spaces_with_state(PlayerId player) const;

  bool operator==(const GameSpec&) const = default;
};

namespace detail {
struct TurnData;
}

/// One step of a game. The game reads the players' actions from it, and tells it what came of them.
/// Nothing takes effect until the game's `reset` or `step` has returned.
class GameTurn {
 public:
  static constexpr PlayerId nobody = -1;

  explicit GameTurn(detail::TurnData& data) : data_(data) {}
  GameTurn(const GameTurn&) = delete;
  GameTurn& operator=(const GameTurn&) = delete;
  ~GameTurn() = default;

  /// The action of a player whom the previous step asked for one.
  const Action& action(PlayerId player) const;
  /// That player moves in the next step. Ask one for a game of turns, or several who move at once.
  /// A player joins by being asked.
  void ask(PlayerId player);

  /// It counts for the player's latest action, however long ago that was.
  void reward(PlayerId player, double amount);
  /// The same for each member of the team, even one who has left.
  void reward_team(std::string_view team, double amount);

  /// The player has fallen, or is out. Its last action still gets later rewards, discounted as if
  /// it had gone on moving with its team. If it is asked again, it starts a new episode.
  void leave(PlayerId player);
  /// The game is over, for every player.
  void terminate();
  /// The game is cut short, by a time limit say. Those who have not left observe it once more.
  void truncate();
  /// The same for one player, while the game goes on.
  void truncate(PlayerId player);
  /// That player's team has won, or `nobody` has. Unless this is called, the team with the greatest
  /// return wins. It matters for matches and ratings, and pays no reward.
  void set_winner(PlayerId player);

 private:
  detail::TurnData& data_;
};

/// A game. `observe` gives what a player sees now, and is called for those who have been asked.
/// If any player's spaces are masked it also has `mask(PlayerId)`. It may have the optional
/// members of an `Environment`, and these, which its spec then declares:
///
///     state();  // All of the game, for a critic. Any `Values`.
///     script(std::string_view name, PlayerId player, Random& random);  // A bot's action.
template <class E>
concept MultiAgentEnvironment =
    requires(E& game, std::uint64_t seed, GameTurn& turn, PlayerId player) {
      { game.spec() } -> std::convertible_to<GameSpec>;
      game.reset(seed, turn);
      game.step(turn);
      { game.observe(player) } -> std::convertible_to<Values>;
    };

}  // namespace tandem
