#include "support/algorithms.hpp"

namespace tandem::test {
namespace {

/// Steps with a varying sensor and one stuck at 1,800. `meddle` runs before each act and observe.
void drive_sensors(
    Agent& agent, int steps, const std::function<void(bool awaiting)>& meddle = [](bool) {}) {
  for (int step = 0; step < steps; ++step) {
    meddle(false);
    const Action action = agent.act({std::sin(step), 1800});
    meddle(true);
    agent.observe({.reward = action[0],
                   .next_observation = {std::sin(step + 1), 1800},
                   .truncated = step % 5 == 4});
    agent.update();
  }
}

}  // namespace

TEMPLATE_TEST_CASE("Bad values and misuse are refused before anything is stored", "[agent]",
                   EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    const Config config = algorithm.config({backend_setting<TestType>()});
    const EnvironmentSpec spec{Dict({{"angle", Box({1})}, {"speed", Box({1})}}),
                               algorithm.action()};
    Agent clean = config.make_agent(spec);
    drive_sensors(clean, 70);
    REQUIRE(clean.updates() > 0);

    Agent agent = config.make_agent(spec);
    drive_sensors(agent, 70, [&](bool awaiting) {
      if (awaiting) {
        CHECK_REFUSED("act() was called twice", agent.act({0, 0}));
        CHECK_REFUSED("reward is inf",
                      agent.observe({.reward = infinite, .next_observation = {0, 0}}));
        CHECK_REFUSED("reward is 1e+300",
                      agent.observe({.reward = 1e300, .next_observation = {0, 0}}));
        CHECK_REFUSED("observation 'angle'[0] is -inf",
                      agent.observe({.next_observation = {-infinite, 0}}));
        CHECK_REFUSED("has 0 values", agent.observe({.terminated = true}));
      } else {
        CHECK_REFUSED("no action to answer", agent.observe({.next_observation = {0, 0}}));
        CHECK_REFUSED("observation 'speed'[0] is nan", agent.act({0, not_a_number}));
        CHECK_REFUSED("has 3 values", agent.act({0, 0, 0}));
        CHECK_REFUSED("the spec has none", agent.act({0, 0}, {1, 1}));
      }
    });
    CHECK(agent.steps() == 70);
    CHECK(agent.policy().weights() == clean.policy().weights());
  }
}

TEMPLATE_TEST_CASE("A rollout of one step more than a minibatch and a stuck sensor stay finite",
                   "[agent]", EVERY_BACKEND) {
  Ppo<TestType> agent({Box({2}), Box({1}, -1, 1)}, {.batch_size = 64,
                                                    .normalize_observations = true,
                                                    .normalize_rewards = true,
                                                    .rollout_steps = 65,
                                                    .epochs = 2});
  drive_sensors(agent, 3 * 65);
  CHECK(agent.updates() == 3 * 2);
  CHECK(all_finite(agent.policy().weights()));
  CHECK(agent.policy().weights().at("normalizer.mean").values[1] == 1800);
}

TEMPLATE_TEST_CASE("A diverging loss stops learning with the weights still finite", "[agent]",
                   EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (algorithm.name == "es") continue;  // Ranks bound its gradient.
    INFO(algorithm.name);
    Agent agent = algorithm
                      .config({backend_setting<TestType>(), "optimizer=sgd", "learning_rate=1e12",
                               "max_gradient_norm=null", "network.activation=identity"})
                      .make_agent({Box({2}), algorithm.action()});
    check_throws<DivergenceError>([&] { drive_sensors(agent, 500); }, "learning_rate");
    CHECK(all_finite(agent.policy().weights()));
  }
}

TEST_CASE("Step counters pass 2^31", "[agent]") {
  constexpr std::int64_t limit = std::int64_t{1} << 31U;
  Dqn agent({Box({1}), Discrete(2)}, {.warmup_steps = 0, .epsilon = Schedule::linear(1, 0, limit)});
  // Counting that far for real takes minutes, so the collector is given the step.
  detail::AgentCore& core = detail::core_of(agent);
  detail::Collector collector(core.driver().acting(), core.spec(), 1);
  const float greedy = agent.policy().act(0.5)[0];
  Matrix action(1, 1);
  for (std::int64_t steps = limit - 20; steps < limit + 20; ++steps) {
    collector.act(core.driver().acting(), std::array{detail::ActRequest{0, 0.5}}, steps, action);
    collector.end(0, core.driver());
    CHECK(action(0, 0) == greedy);
  }
}

TEST_CASE("Learning leaves the host's floating-point mode alone", "[agent]") {
  Agent agent = small_algorithms().front().config().make_agent({Box({2}), Discrete(2)});
  drive_sensors(agent, 30);
  REQUIRE(agent.updates() > 0);
  const volatile float tiny = std::numeric_limits<float>::min();
  CHECK(tiny / 4 > 0);
}

}  // namespace tandem::test
