// From a game's rules to an opponent with three levels. docs/games.md goes through it.

#include <algorithm>
#include <array>
#include <cstdio>
#include <tandem/tandem.hpp>

class TicTacToe {
 public:
  static tandem::GameSpec spec() {
    const tandem::EnvironmentSpec spaces{
        .observation = tandem::MultiBinary({18}), .action = tandem::Discrete(9), .masked = true};
    return {.players = {{"x", spaces}, {"o", spaces}}, .random_opening = 1};
  }

  void reset(std::uint64_t /*seed*/, tandem::GameTurn& turn) {
    marks_ = {};
    turn.ask(mover_ = 0);
  }

  void step(tandem::GameTurn& turn) {
    marks_[mover_][turn.action(mover_).index()] = true;
    if (has_line(mover_)) {
      turn.reward(mover_, 1);
      turn.reward(1 - mover_, -1);  // It reaches the loser's last move.
      turn.terminate();
    } else if (mask(mover_) == Cells{}) {
      turn.terminate();
    } else {
      turn.ask(mover_ = 1 - mover_);
    }
  }

  // A player's own marks come first, so one policy can play both sides.
  auto observe(tandem::PlayerId player) const {
    std::array<bool, 18> seen{};
    std::ranges::copy(marks_[1 - player], std::ranges::copy(marks_[player], seen.begin()).out);
    return seen;
  }

  std::array<bool, 9> mask(tandem::PlayerId /*player*/) const {
    std::array<bool, 9> free{};
    for (int cell = 0; cell < 9; ++cell) free[cell] = !marks_[0][cell] && !marks_[1][cell];
    return free;
  }

 private:
  using Cells = std::array<bool, 9>;

  bool has_line(tandem::PlayerId player) const {
    const auto line = [&](int first, int step) {
      const Cells& own = marks_[player];
      return own[first] && own[first + step] && own[first + 2 * step];
    };
    return line(0, 1) || line(3, 1) || line(6, 1) || line(0, 3) || line(1, 3) || line(2, 3) ||
           line(0, 4) || line(2, 2);
  }

  std::array<Cells, 2> marks_{};
  tandem::PlayerId mover_ = 0;
};

int main() {
  const auto make_game = [] { return TicTacToe(); };
  if (!tandem::check_environment(make_game).passed()) return 1;

  tandem::Ppo agent(
      TicTacToe::spec().players[0].spaces,
      {.learning_rate = 2e-3, .batch_size = 256, .entropy_coefficient = 0.2, .epochs = 4});
  tandem::train(agent, make_game,
                {.steps = 300'000, .environments = 64, .self_play = tandem::SelfPlayOptions()});
  agent.policy().save("tic_tac_toe.safetensors");

  const tandem::Policy policy = tandem::Policy::load("tic_tac_toe.safetensors");
  std::array<double, 3> scores{};
  const std::array<double, 3> temperatures{8, 2.5, 0};  // Easy, medium and hard.
  for (int level = 0; level < 3; ++level) {
    scores[level] = tandem::play_match({.policy = policy, .temperature = temperatures[level]},
                                       {.fixed = "random"}, make_game, {.games = 2000})
                        .score;
    std::printf("At temperature %g it scores %.2f against random moves.\n", temperatures[level],
                scores[level]);
  }
  return std::ranges::is_sorted(scores) && scores.back() > 0.9 ? 0 : 1;
}
