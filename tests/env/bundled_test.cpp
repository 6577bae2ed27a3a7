#include "support/reference.hpp"

namespace tandem::test {
namespace {

template <class E>
void check_against_gymnasium(const std::string& name) {
  const Json task = reference("environments")["environments"][name];
  REQUIRE(task["steps"].size() == 60);
  E environment;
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

TEST_CASE("Pendulum matches Gymnasium", "[env]") {
  check_against_gymnasium<Pendulum>("Pendulum-v1");
  check_starts_fill<Pendulum>({std::numbers::pi, 1});
}

}  // namespace tandem::test
