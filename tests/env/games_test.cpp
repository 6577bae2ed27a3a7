#include "support/games.hpp"

#include <set>

namespace tandem::test {
namespace {

/// Connect Four on a plain grid, with none of the bundled game's arithmetic. Row 0 is the top.
struct Grid {
  std::array<std::array<int, 7>, 6> cells{};

  int at(int row, int column) const {
    return row >= 0 && row < 6 && column >= 0 && column < 7 ? cells[row][column] : 0;
  }
  /// Returns whether that stone, 1 or 2, wins.
  bool drop(int column, int stone) {
    int row = 5;
    while (cells[row][column] != 0) --row;
    cells[row][column] = stone;
    for (const auto& [down, right] : {std::pair{0, 1}, {1, 0}, {1, 1}, {1, -1}}) {
      int line = 1;
      for (const int way : {-1, 1}) {
        for (int i = way; at(row + i * down, column + i * right) == stone; i += way) ++line;
      }
      if (line >= 4) return true;
    }
    return false;
  }
  int worth(int column, int stone, int plies) const {
    Grid next = *this;
    if (next.drop(column, stone)) return plies;
    std::vector<int> replies;
    for (int reply = 0; reply < 7 && plies > 1; ++reply) {
      if (next.at(0, reply) == 0) replies.push_back(next.worth(reply, 3 - stone, plies - 1));
    }
    return replies.empty() ? 0 : -std::ranges::max(replies);
  }
  std::set<int> best_columns(int stone) const {
    std::map<int, std::set<int>> by_worth;
    for (int column = 0; column < 7; ++column) {
      if (at(0, column) == 0) by_worth[worth(column, stone, 4)].insert(column);
    }
    return by_worth.rbegin()->second;
  }
  std::vector<float> planes(int stone) const {
    std::vector<float> made;
    for (const int wanted : {stone, 3 - stone}) {
      for (int cell = 0; cell < 42; ++cell)
        made.push_back(at(cell / 7, cell % 7) == wanted ? 1 : 0);
    }
    return made;
  }
};

/// Its copies all count in one place.
struct SharedCount : Play {
  int* steps;
  void reset(std::uint64_t seed, GameTurn& turn) {
    *steps = 0;
    Play::reset(seed, turn);
  }
  std::array<int, 2> observe(PlayerId /*player*/) const { return {++*steps, 0}; }
};

struct BadScript : ConnectFour {
  static int script(std::string_view /*name*/, PlayerId /*player*/, Random& /*random*/) {
    return 7;
  }
};

struct NoMoveLeft : ConnectFour {
  static std::array<bool, 7> mask(PlayerId player) { return {player == 0}; }
};

void end_game(GameTurn& turn) { turn.terminate(); }

template <class Factory>
std::string first_error(const Factory& factory) {
  const CheckReport report = check_environment(factory);
  return report.passed() ? "" : report.errors.front();
}

bool mentions(const std::string& message, const std::string& words) {
  return message.find(words) != std::string::npos;
}

}  // namespace

TEST_CASE("Connect Four has the rules and the search of a plain grid", "[games]") {
  Random random(1);
  for (int round = 0; round < 12; ++round) {
    ConnectFour game;
    Grid grid;
    bool won = false;
    for (int ply = 0; ply < 42 && !won; ++ply) {
      const int stone = 1 + ply % 2;
      REQUIRE((game.mover() == stone - 1 && !game.over()));
      REQUIRE(distance(game.observe(stone - 1), grid.planes(stone)) == 0);
      for (int column = 0; column < 7; ++column)
        REQUIRE(game.mask(0)[column] == (grid.at(0, column) == 0));
      std::set<int> chosen;
      for (int i = 0; i < 100; ++i) chosen.insert(game.script("minimax", stone - 1, random));
      REQUIRE(chosen == grid.best_columns(stone));

      const int column = game.script(round % 2 == 0 ? "minimax" : "minimax-2", stone - 1, random);
      game.drop(column);
      won = grid.drop(column, stone);
      REQUIRE(game.winner() == (won ? stone - 1 : GameTurn::nobody));
    }
    CHECK_REFUSED("the game is over", game.drop(0));
  }
}

TEST_CASE("The bundled games refuse a state that is not theirs", "[games]") {
  const std::uint64_t floating = 2;
  CHECK_REFUSED("not a position", ConnectFour().load_state(detail::pack_state(floating, 0ULL)));
  std::vector<std::byte> state = TeamFight().save_state();
  state.back() = std::byte{1};
  CHECK_REFUSED("not one of a team fight", TeamFight().load_state(state));
}

TEST_CASE("The bundled games pass the checker", "[games]") {
  for (const CheckReport& report :
       {check_environment([] { return ConnectFour(); }),
        check_environment([] { return TeamFight(); }, {.episodes = 30})}) {
    CHECK(report.errors.empty());
    CHECK(report.warnings.empty());
  }
}

TEST_CASE("The checker names what is wrong with a game", "[games]") {
  const Play play = Play::of({"", ""}, {asking({0}), asking({0}), asking({0}), end_game});
  CHECK(check_environment([&] { return Play(play); }).warnings ==
        std::vector<std::string>{"player 'a' never got a reward",
                                 "player 'b' was never asked to move"});
  int steps = 0;
  CHECK(mentions(first_error([&] { return SharedCount{play, &steps}; }), "share their state"));
  CHECK(mentions(first_error([] { return BadScript(); }), "minimax for player 'first': action"));
  CHECK(mentions(first_error([] { return NoMoveLeft(); }), "player 'second' is asked to move"));

  Play changed = play;
  changed.acts[1] = asking({0}, [&](GameTurn& turn) { turn.reward(0, ++steps); });
  CHECK(mentions(first_error([&] { return changed; }), "two different games"));
  changed = play;
  changed.cast.players[1].name = "a";
  CHECK(mentions(first_error([&] { return changed; }), "two players named 'a'"));
  changed = play;
  changed.cast.players[0].spaces.observation = Box({3});
  CHECK(mentions(first_error([&] { return changed; }), "observe() gave 2 values for player 'a'"));
  changed.cast.players[0].spaces.observation = MultiDiscrete({2, 2});
  CHECK(mentions(first_error([&] { return changed; }), "player 'a': observation[1] is 2"));
  changed.cast.players[1].spaces.masked = true;
  CHECK(mentions(first_error([&] { return changed; }), "player 'b' are masked"));
}

}  // namespace tandem::test
