#include "tandem/env/games/connect_four.hpp"

#include <algorithm>
#include <bit>

#include "tandem/env/detail/random_action.hpp"
#include "tandem/env/detail/state_bytes.hpp"

namespace tandem {
namespace {

using Stones = std::uint64_t;

constexpr int column_bits = ConnectFour::rows + 1;

/// `level` counts from the bottom.
constexpr Stones board_cell(int column, int level) {
  return Stones{1} << static_cast<unsigned>(column * column_bits + level);
}

/// Where a stone in that column lands; 0 if the column is full.
constexpr Stones landing(Stones taken, int column) {
  const Stones whole = board_cell(column, ConnectFour::rows) - board_cell(column, 0);
  return ((taken & whole) + board_cell(column, 0)) & whole;
}

constexpr bool has_four(Stones stones) {
  return std::ranges::any_of(
      std::array<unsigned, 4>{1, column_bits - 1, column_bits, column_bits + 1},
      [&](unsigned step) {
        const Stones pairs = stones & (stones >> step);
        return (pairs & (pairs >> (2 * step))) != 0;
      });
}

/// What playing `cell` is worth to the mover, looking `plies` ahead with that move counted. A win
/// is worth the plies that were left. The search stops once the worth is known to be below
/// `enough`.
int move_worth(Stones own, Stones other, Stones cell, int plies, int enough) {
  if (has_four(own | cell)) return plies;
  if (plies == 1) return 0;
  std::optional<int> best_reply;
  for (int column = 0; column < ConnectFour::columns && !(best_reply > -enough); ++column) {
    const Stones reply = landing(own | other | cell, column);
    if (reply == 0) continue;
    const int floor = best_reply.value_or(-plies);
    best_reply = std::max(floor, move_worth(other, own | cell, reply, plies - 1, floor + 1));
  }
  return -best_reply.value_or(0);
}

}  // namespace

GameSpec ConnectFour::spec() {
  const EnvironmentSpec spaces{
      .observation = Box({2, rows, columns}, 0, 1), .action = Discrete(columns), .masked = true};
  return {.players = {{"first", spaces}, {"second", spaces}},
          .scripts = {"minimax", "minimax-2", "minimax-6"},
          .random_opening = 2};
}

void ConnectFour::reset(std::uint64_t /*seed*/, GameTurn& turn) {
  stones_ = {};
  turn.ask(0);
}

void ConnectFour::step(GameTurn& turn) {
  const PlayerId player = mover();
  drop(turn.action(player).index());
  if (winner() == player) {
    turn.reward(player, 1);
    turn.reward(1 - player, -1);
  }
  over() ? turn.terminate() : turn.ask(1 - player);
}

ConnectFour::Observation ConnectFour::observe(PlayerId player) const {
  Observation planes{};
  for (const PlayerId plane : {0, 1}) {
    for (Stones left = stones_.at(plane == 0 ? player : 1 - player); left != 0; left &= left - 1) {
      const int bit = std::countr_zero(left);
      planes.at((plane * rows + rows - 1 - bit % column_bits) * columns + bit / column_bits) = 1;
    }
  }
  return planes;
}

std::array<bool, ConnectFour::columns> ConnectFour::mask(PlayerId /*player*/) const {
  std::array<bool, columns> open{};
  for (int column = 0; column < columns; ++column)
    open[column] = landing(stones_[0] | stones_[1], column) != 0;
  return open;
}

int ConnectFour::script(std::string_view name, PlayerId player, Random& random) const {
  const int plies = name == "minimax" ? 4 : name == "minimax-2" ? 2 : name == "minimax-6" ? 6 : 0;
  if (plies == 0) detail::refuse(detail::unknown_name("script", name, spec().scripts));
  if (over() || player != mover()) detail::refuse("it is not the turn of player ", player);
  int best = -plies;
  std::array<bool, columns> as_good{};
  for (int column = 0; column < columns; ++column) {
    const Stones cell = landing(stones_[0] | stones_[1], column);
    if (cell == 0) continue;
    const int worth = move_worth(stones_[player], stones_[1 - player], cell, plies, best);
    if (worth > best) as_good = {};
    best = std::max(best, worth);
    as_good[column] = worth == best;
  }
  return static_cast<int>(detail::random_choice<bool>(columns, as_good, random));
}

PlayerId ConnectFour::mover() const { return std::popcount(stones_[0] | stones_[1]) % 2; }

void ConnectFour::drop(int column) {
  if (over()) detail::refuse("the game is over");
  if (column < 0 || column >= columns)
    detail::refuse("the column is ", column, ", but must be from 0 to ", columns - 1);
  const Stones cell = landing(stones_[0] | stones_[1], column);
  if (cell == 0) detail::refuse("column ", column, " is full");
  stones_[mover()] |= cell;
}

PlayerId ConnectFour::winner() const {
  return has_four(stones_[0]) ? 0 : has_four(stones_[1]) ? 1 : GameTurn::nobody;
}

bool ConnectFour::over() const {
  return winner() != GameTurn::nobody || std::popcount(stones_[0] | stones_[1]) == rows * columns;
}

void ConnectFour::draw_frame(Canvas& canvas) const {
  constexpr Index side = 40;
  constexpr std::array<Canvas::Rgb, 3> colours{{{255, 255, 255}, {225, 70, 50}, {245, 200, 50}}};
  canvas.start({.width = side * columns,
                .height = side * rows,
                .step_seconds = 0.4,
                .background = {50, 115, 210}});
  for (int column = 0; column < columns; ++column) {
    for (int level = 0; level < rows; ++level) {
      const Stones cell = board_cell(column, level);
      const int owner = (stones_[0] & cell) != 0 ? 1 : (stones_[1] & cell) != 0 ? 2 : 0;
      canvas.disc({side * (column + 0.5), side * (rows - level - 0.5)}, 0.4 * side, colours[owner]);
    }
  }
}

std::vector<std::byte> ConnectFour::save_state() const { return detail::pack_state(stones_); }

void ConnectFour::load_state(std::span<const std::byte> state) {
  std::array<Stones, 2> loaded{};
  detail::unpack_state(state, loaded);
  Stones stacked = 0;
  for (int column = 0; column < columns; ++column) {
    while ((landing(stacked, column) & (loaded[0] | loaded[1])) != 0)
      stacked |= landing(stacked, column);
  }
  if ((loaded[0] ^ loaded[1]) != stacked || (loaded[0] & loaded[1]) != 0)
    detail::refuse("the saved state is not a position of Connect Four");
  stones_ = loaded;
}

}  // namespace tandem
