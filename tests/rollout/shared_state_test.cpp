#include "support/walk.hpp"

namespace tandem::test {
namespace {

/// As a C library has it: a plain struct that points to its state.
struct CGame {
  struct State {
    double x = 0;
    int time = 0;
  };
  State own{};
  State* shared = nullptr;
  /// Where only the clock is shared.
  int* clock = nullptr;
  /// Random numbers from outside, which no seed resets.
  Random* noise = nullptr;

  static EnvironmentSpec spec() { return {Box({1}), Discrete(2)}; }
  State& state() { return shared != nullptr ? *shared : own; }
  int& time() { return clock != nullptr ? *clock : state().time; }
  double reset(std::uint64_t seed) {
    time() = 0;
    return state().x = noise != nullptr ? noise->uniform(-1, 1) : Random(seed).uniform(-1, 1);
  }
  Step<double> step(const Action& action) {
    state().x += 0.1 * action[0] - 0.05;
    return {state().x, -std::abs(state().x), false, ++time() >= 100};
  }
};
static_assert(std::is_trivially_copy_constructible_v<CGame>);

}  // namespace

TEST_CASE("Copies that share their state are refused before any step is learned from",
          "[rollout]") {
  CGame::State state;
  int clock = 0;
  Random noise(1);
  for (CGame game : {CGame{.shared = &state}, CGame{.clock = &clock},
                     CGame{.shared = &state, .noise = &noise}}) {
    Impala agent(CGame::spec());
    CHECK_REFUSED("share their state", train(agent, game, {.steps = 100, .environments = 64}));
    CHECK_REFUSED(
        "Pass a factory",
        train(agent, game, {.steps = 100, .threads = 2, .evaluation = EvaluationSchedule()}));
    CHECK(agent.steps() == 0);
    CHECK(train(agent, game, {.steps = 100}).steps == 100);
  }
}

TEST_CASE("Plain data is still copied, and unseeded noise only draws a warning", "[rollout]") {
  Random noise(1);
  for (CGame game : {CGame(), CGame{.noise = &noise}}) {
    Ppo agent(CGame::spec(), {.rollout_steps = 64});
    const Warnings warnings(agent);
    CHECK(train(agent, game, {.steps = 128, .environments = 4}).updates > 0);
    CHECK(warnings.count("may share state") == (game.noise != nullptr ? 1 : 0));
  }
}

TEST_CASE("A factory that hands out one simulator is found out", "[rollout]") {
  auto only = std::make_shared<CGame>();
  Ppo agent(CGame::spec());
  CHECK_REFUSED("one environment twice",
                train(agent, [&] { return only; }, {.steps = 8, .environments = 2}));
  CGame::State state;
  CHECK_FALSE(check_environment([&] { return CGame{.shared = &state}; }).passed());
  CHECK(check_environment([] { return CGame(); }).passed());
}

}  // namespace tandem::test
