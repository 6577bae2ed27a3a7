// A game in C as an environment of the tandem command. play.c says how to run both.

#include <array>
#include <memory>
#include <new>
#include <tandem/tandem.hpp>

#include "snake.h"

struct SnakeOptions {
  int side = 10;

  void fields(tandem::Fields& table) {
    table.add("side", side, "Of the board.", tandem::Range::between(4, 100));
  }
};

class Snake {
 public:
  using View = std::array<float, SNAKE_VIEW_SIZE>;

  explicit Snake(int side) : game_(snake_create(side), snake_destroy) {
    if (!game_) throw std::bad_alloc();
  }
  static tandem::EnvironmentSpec spec() {
    return {.observation = tandem::Box({SNAKE_VIEW_SIZE}), .action = tandem::Discrete(3, -1)};
  }
  View reset(std::uint64_t seed) {
    snake_restart(game_.get(), seed);
    return view();
  }
  tandem::Step<View> step(const tandem::Action& action) {
    const snake_event event = snake_move(game_.get(), action.index());
    return {view(), event == SNAKE_ATE ? 1.0 : 0.0, event == SNAKE_CRASHED};
  }
  void report_info(tandem::EpisodeInfo& info) const {
    info.last("snake_length", snake_length(game_.get()));
  }

 private:
  View view() const {
    View seen{};
    snake_view(game_.get(), seen.data());
    return seen;
  }

  std::unique_ptr<snake, decltype(&snake_destroy)> game_;  // So each copy has a game of its own.
};

int main(int argc, char** argv) {
  tandem::Registry registry;
  registry.add_environment("Snake-v0", [](const SnakeOptions& options) {
    return tandem::TimeLimit(Snake(options.side), 500);
  });
  return tandem::run_command(argc, argv, registry);
}
