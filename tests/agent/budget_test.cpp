#include "support/algorithms.hpp"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;

/// Steps whose data do not depend on the actions, in episodes of five.
void feed(Agent& agent, int steps) {
  for (int step = 0; step < steps; ++step) {
    const auto time = static_cast<double>(agent.steps());
    agent.act(std::sin(time));
    agent.observe({std::cos(3 * time), std::sin(time + 1), agent.steps() % 5 == 4});
  }
}

}  // namespace

TEMPLATE_TEST_CASE("Any budget ends in the weights of the unsliced update", "[agent]",
                   EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    std::vector<std::string> settings{backend_setting<TestType>()};
    if (algorithm.replays())
      settings.insert(settings.end(), {"update_every=8", "updates_per_round=3"});
    const auto run = [&](const UpdateBudget& budget) {
      Agent agent = algorithm.config(settings).make_agent({Box({1}), algorithm.action()});
      int calls = 0;
      for (int round = 0; round < 2; ++round) {
        feed(agent, 45);
        for (; agent.update_due(); ++calls)
          CHECK(agent.update(budget) <= budget.minibatches.value_or(1000));
      }
      return std::tuple(agent.policy().weights(), agent.updates(), calls);
    };
    const auto [whole, updates, calls] = run({});
    CHECK((calls == 2 && updates >= 2));
    CHECK(run({.minibatches = 1}) == std::tuple(whole, updates, static_cast<int>(updates)));
    CHECK(std::get<0>(run({.minibatches = 4, .time = 100us})) == whole);
    const auto [finest, same_updates, slices] = run({.time = 0s});
    CHECK((finest == whole && same_updates == updates && slices > 2));
  }
}

TEST_CASE(
    "Between the slices of a round the host plays on with whole weights, and changes nothing of it",
    "[agent]") {
  const PpoOptions options{.learning_rate = Schedule::linear(0.01, 0, 1200),
                           .batch_size = 50,
                           .normalize_observations = true,
                           .rollout_steps = 1000,
                           .epochs = 2};
  const EnvironmentSpec spec{Box({1}), Discrete(2)};
  Ppo whole(spec, options);
  Ppo sliced(spec, options);
  const Weights start = sliced.policy().weights();
  feed(whole, 1000);
  feed(sliced, 1000);
  REQUIRE(whole.update() == 40);
  CHECK(sliced.update({.minibatches = 0}) == 0);
  while (sliced.update_due()) {
    CHECK(sliced.policy().weights() == start);
    sliced.update({.time = 0s});
    feed(sliced, 3);
  }
  CHECK(sliced.policy().weights() == whole.policy().weights());
  CHECK_REFUSED("minibatches is -1", sliced.update({.minibatches = -1}));
  CHECK_REFUSED("time is nan", sliced.update({.time = 1.0s * not_a_number}));
}

TEST_CASE(
    "A budget that is too small drops stale steps, and says so, instead of falling ever further "
    "behind",
    "[agent]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (!algorithm.has_epochs() && algorithm.name != "impala") continue;
    Agent agent = algorithm.config().make_agent({Box({1}), algorithm.action()});
    std::vector<LogLevel> logged;
    agent.set_log([&](LogLevel level, std::string_view) { logged.push_back(level); });
    for (int frame = 0; frame < 200; ++frame) {
      feed(agent, 40);
      agent.update({.minibatches = 1});
      REQUIRE(detail::core_of(agent).driver().waiting_steps() < 100);
    }
    CHECK(agent.metrics().find("train/dropped_steps") > 4000);
    CHECK(logged == std::vector{LogLevel::warning});
  }
}

}  // namespace tandem::test
