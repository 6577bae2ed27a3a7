#include "support/testing.hpp"

namespace tandem::test {
namespace {

/// A sound task, until `spoil` changes a step or `start` the first observation.
struct Spoiled {
  std::function<void(Step<>&)> spoil = [](Step<>&) {};
  std::function<float()> start = [] { return 0.0F; };
  int steps = 0;

  static EnvironmentSpec spec() { return {Box({2}, -1, 1), Discrete(2)}; }
  std::vector<float> reset(std::uint64_t /*seed*/) {
    steps = 0;
    return {start(), 0};
  }
  Step<> step(const Action& /*action*/) {
    Step<> result{.observation = {0, 0}, .truncated = ++steps >= 5};
    spoil(result);
    return result;
  }
};

void check_finding(Spoiled environment, std::vector<std::string> CheckReport::* kind,
                   const std::string& words) {
  const CheckReport report = check_environment(environment, {.episode_limit = 50});
  const std::string found = detail::text(report.*kind);
  INFO(words << " in: " << found);
  CHECK(found.find(words) != std::string::npos);
  CHECK(report.passed() == (kind == &CheckReport::warnings));
}

}  // namespace

TEST_CASE("The checker names what is wrong with an environment", "[env]") {
  Spoiled sound;
  CHECK(check_environment(sound).passed());

  const auto error = &CheckReport::errors;
  float drift = 0;
  check_finding({[](Step<>& step) { step.observation = {0}; }}, error,
                "step() gave an observation of 1 values, but the spec has 2");
  check_finding({[](Step<>& step) { step.observation[1] = not_a_number; }}, error,
                "observation[1] is nan");
  check_finding({[](Step<>& step) { step.reward = infinite; }}, error, "reward of step 1 is inf");
  check_finding({[](Step<>& step) { step.truncated = false; }}, error,
                "did not end within 50 steps");
  check_finding({[&](Step<>& step) { step.reward = ++drift; }}, error, "two different episodes");
  check_finding({.start = [&] { return 1 / ++drift; }}, error, "reset() with one seed gave two");
  check_finding({[](Step<>&) { throw std::runtime_error("no licence"); }}, error,
                "threw: no licence");

  const auto warning = &CheckReport::warnings;
  check_finding({[](Step<>& step) { step.observation[0] = 2; }}, warning,
                "outside its bounds [-1, 1]");
  check_finding({[](Step<>& step) { step.observation[0] = 2000; }}, warning, "rescale");
  check_finding({[](Step<>& step) { std::swap(step.terminated, step.truncated); }}, warning,
                "set 'truncated' instead");
  check_finding({}, warning, "the observation never changed");
  check_finding({}, warning, "every reward was 0");
}

TEST_CASE("The checker and evaluation take a temporary, a factory or a batch", "[env]") {
  const auto make = [] { return CartPole(); };
  const BatchFactory batches = detail::batch_factory(make);
  CHECK(check_environment(CartPole()).passed());
  CHECK(check_environment(make).passed());
  CHECK(check_environment(*batches(1)).passed());
  CHECK(detail::text(check_environment(*batches(2)).errors).find("one copy") != std::string::npos);

  const Policy policy = Dqn(CartPole::spec()).policy();
  const std::vector<double> returns = evaluate(policy, CartPole(), {.episodes = 5}).returns;
  CHECK(evaluate(policy, make, {.episodes = 5}).returns == returns);
  CHECK(evaluate(policy, batches, {.episodes = 5}).returns == returns);
  CHECK(evaluate(policy, *batches(2), {.episodes = 5}).returns == returns);
}

}  // namespace tandem::test
