#include "support/reference.hpp"

namespace tandem::test {
namespace {

template <class E>
void check_against_gymnasium(const std::string& name) {
  const Json task = reference("environments")["environments"][name];
  REQUIRE(task["steps"].size() == 60);
  E environment{};
  for (const Json& expected : task["steps"]) {
    environment.reset_to(expected["state"].get<typename E::State>());
    const auto step = environment.step(Action(E::spec().action, numbers(expected["action"])));
    CHECK(distance(step.observation, numbers(expected["observation"])) < 1e-5);
    CHECK(distance(step.reward, expected["reward"].get<double>()) < 1e-5);
    CHECK(step.terminated == expected["terminated"].get<bool>());
  }

  environment.reset(0);
  int steps = 1;
  while (!environment.step(Action(E::spec().action)).truncated) ++steps;
  CHECK(steps == task["max_episode_steps"].get<int>());

  const CheckReport report = check_environment(environment);
  CHECK(report.errors.empty());
  CHECK(report.warnings.empty());
}

template <class E>
void check_starts_fill(const typename E::State& limits) {
  E environment;
  typename E::State least{};
  typename E::State most{};
  for (int seed = 0; seed < 2000; ++seed) {
    environment.reset(seed);
    for (std::size_t i = 0; i < limits.size(); ++i) {
      least.at(i) = std::min(least.at(i), environment.state().at(i) / limits.at(i));
      most.at(i) = std::max(most.at(i), environment.state().at(i) / limits.at(i));
    }
  }
  CHECK(distance(least, std::vector(limits.size(), -0.995)) < 0.005);
  CHECK(distance(most, std::vector(limits.size(), 0.995)) < 0.005);
}

}  // namespace

TEST_CASE("CartPole matches Gymnasium", "[env]") {
  check_against_gymnasium<CartPole>("CartPole-v1");
  check_starts_fill<CartPole>({0.05, 0.05, 0.05, 0.05});
}

TEST_CASE("Acrobot and the mountain cars match Gymnasium", "[env]") {
  check_against_gymnasium<Acrobot>("Acrobot-v1");
  check_starts_fill<Acrobot>({0.1, 0.1, 0.1, 0.1});
  check_against_gymnasium<MountainCar>("MountainCar-v0");
  check_against_gymnasium<MountainCarContinuous>("MountainCarContinuous-v0");
  std::vector<float> starts(2000);
  for (std::size_t seed = 0; seed < starts.size(); ++seed)
    starts[seed] = MountainCar().reset(seed)[0];
  CHECK(distance({std::ranges::min(starts), std::ranges::max(starts)}, {-0.5995, -0.4005}) <
        0.0005);
}

TEST_CASE("The small tasks pay 1 for the best play and 0 for a wrong answer", "[env]") {
  for (int seed = 0; seed < 60; ++seed) {
    const int wrong = seed % 2;
    Recall recall;
    const int cue = recall.reset(seed)[0] > 0 ? 1 : 0;
    Step<Recall::Observation> step;
    while (!step.terminated) {
      step = recall.step(Action(Recall::spec().action, cue ^ wrong));
      CHECK(step.observation[0] == 0);
    }
    CHECK(step.reward == 1 - wrong);

    CatchBall game;
    Step<CatchBall::Observation> seen{game.reset(seed)};
    const auto column = [&](Index row) {
      const std::uint8_t* line = &seen.observation.at(row * 36);
      return (std::find(line, line + 36, 255) - line) / 4;
    };
    const Index goal = (column(0) + wrong) % 9;
    while (!seen.terminated)
      seen = game.step(
          Action(CatchBall::spec().action, 1 + std::clamp<Index>(goal - column(35), -1, 1)));
    CHECK(seen.reward == 1 - wrong);

    Dispatch depot;
    Step<Sample> parcel{depot.reset(seed)};
    double total = 0;
    while (!parcel.terminated) {
      int bay = parcel.observation.index("zone");
      while (!depot.mask().at(bay)) bay = (bay + 1) % 4;
      parcel = depot.step(Action(Dispatch::spec().action,
                                 {1.0 * (parcel.observation.index("fragile") ^ wrong), 1.0 * bay,
                                  5 + 4 * parcel.observation.field("weight")[0]}));
      total += parcel.reward;
    }
    CHECK(distance(total, 1 - wrong) < 1e-6);
  }
  Recall recall;
  CatchBall game;
  Dispatch depot;
  CHECK((check_environment(recall).passed() && check_environment(game).passed() &&
         check_environment(depot).passed()));
}

TEST_CASE("Pendulum matches Gymnasium", "[env]") {
  check_against_gymnasium<Pendulum>("Pendulum-v1");
  check_starts_fill<Pendulum>({std::numbers::pi, 1});
}

}  // namespace tandem::test
