#include "support/algorithms.hpp"

namespace tandem::test {

TEMPLATE_TEST_CASE("PQN's targets are Q(lambda) returns over the legal choices", "[algorithms]",
                   EVERY_BACKEND) {
  // The Q values are the biases: a bool's two, which have no mask, and then an integer's three.
  Pqn<TestType> agent({Box({1}), Dict({{"fire", MultiBinary()}, {"move", Discrete(3)}}), true},
                      {.gamma = 0.5,
                       .network = {.hidden = {}, .output_scale = 0},
                       .lambda = 0.25,
                       .rollout_steps = 4});
  agent.model().parameter("output.bias").write({{5}, {2, -6, 10, 100, 30}});
  const auto step = [&](const Values& mask, const Outcome& outcome) {
    agent.act(0, mask);
    agent.observe(outcome);
  };
  step({1, 1, 1}, {.reward = 1, .next_observation = 0, .next_mask = {1, 0, 1}});
  step({1, 0, 1}, {.reward = 2, .next_observation = 0, .next_mask = {1, 0, 0}});
  step({1, 0, 0}, {.reward = 3, .next_observation = 0, .terminated = true, .next_mask = {0, 0, 0}});
  step({1, 1, 1}, {.reward = 4, .next_observation = 0, .truncated = true, .next_mask = {0, 0, 1}});
  agent.update({.minibatches = 3});

  const double second = 2 + 0.5 * (0.75 * (2 + 10) / 2 + 0.25 * 3);
  const double first = 1 + 0.5 * (0.75 * (2 + 30) / 2 + 0.25 * second);
  const RolloutBatch rollout = driver_of<detail::RolloutDriver>(agent).batch();
  REQUIRE(rollout.segments.size() == 2);
  CHECK(distance(rollout.segments[0].of(rollout.returns), {first, second, 3.0}) < 1e-6);
  CHECK(distance(rollout.segments[1].of(rollout.returns), 4 + 0.5 * (2 + 30) / 2) < 1e-6);
}

TEST_CASE("A program's own algorithm or optimizer keeps the name of a newer stock one",
          "[algorithms]") {
  Registry own;
  own.add_algorithm<Dqn<>>("pqn");
  own.add_algorithm<Pqn<>>("pqn");
  CHECK(Config::parse(R"({"algorithm": "pqn"})", {}, own).to_json().find("dueling") !=
        std::string::npos);
  CHECK_REFUSED("already registered", own.add_algorithm<Ppo<>>("pqn"));

  own.add_algorithm<Td3<>>("td7");
  const std::string json = Config::parse(R"({"algorithm": "td7"})", {}, own).to_json();
  CHECK(json.find("embedding_size") == std::string::npos);
}

}  // namespace tandem::test
