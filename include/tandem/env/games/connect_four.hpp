#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/env/canvas.hpp"
#include "tandem/env/game.hpp"

namespace tandem {

/// ConnectFour-v0. The players "first" and "second" drop stones into seven columns, and four in a
/// line win. A win pays 1, a loss -1 and a draw 0.
///
/// The script "minimax" searches four plies and breaks ties at random. It knows nothing but wins
/// and losses, and prefers a sooner win and a later loss. "minimax-2" and "minimax-6" search that
/// many plies.
class ConnectFour {
 public:
  static constexpr int rows = 6;
  static constexpr int columns = 7;
  /// [2, 6, 7] of 0 and 1: the player's own stones, and then the opponent's. Row 0 is the top.
  using Observation = std::array<float, std::size_t{2} * rows * columns>;

  static GameSpec spec();
  void reset(std::uint64_t seed, GameTurn& turn);
  void step(GameTurn& turn);
  Observation observe(PlayerId player) const;
  std::array<bool, columns> mask(PlayerId player) const;
  int script(std::string_view name, PlayerId player, Random& random) const;

  // The rules alone, for a loop of your own. A new object is an empty board.

  PlayerId mover() const;
  /// Plays the mover's stone. It refuses a full column, and a game that is over.
  void drop(int column);
  /// `GameTurn::nobody` until a player has four in a line.
  PlayerId winner() const;
  bool over() const;

  void draw_frame(Canvas& canvas) const;
  std::vector<std::byte> save_state() const;
  void load_state(std::span<const std::byte> state);

 private:
  /// For each player, seven bits a column from the bottom up. The seventh is always 0.
  std::array<std::uint64_t, 2> stones_{};
};

}  // namespace tandem
