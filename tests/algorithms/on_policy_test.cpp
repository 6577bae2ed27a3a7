#include "support/algorithms.hpp"

namespace tandem::test {

TEMPLATE_TEST_CASE("IMPALA's update is V-trace's gradient on the lagged policy's actions",
                   "[algorithms]", EVERY_BACKEND) {
  // Only biases matter, because the observation is 0. The behaviour policy is uniform; the learner
  // has moved.
  Impala<TestType> agent({Box({1}), Discrete(2)}, {.gamma = 0.5,
                                                   .learning_rate = 1,
                                                   .network = {.hidden = {}},
                                                   .optimizer = Sgd{},
                                                   .max_gradient_norm = {},
                                                   .batch_size = 2,
                                                   .entropy_coefficient = 0.1,
                                                   .normalize_rewards = false,
                                                   .unroll_steps = 2});
  std::array<int, 2> taken{};
  for (int& action : taken) {
    action = agent.act(0).index();
    agent.observe({.reward = 3, .next_observation = 0});
  }
  const auto logits = agent.model().policy.network().parameter("output.bias");
  const auto value = agent.model().baseline->network().parameter("output.bias");
  const std::array p{0.2, 0.8};
  logits.write({{2}, {std::log(0.2F), std::log(0.8F)}});
  value.write({{1}, {2}});
  REQUIRE(agent.update() == 1);

  const std::array rho{std::min(1.0, p.at(taken[0]) / 0.5), std::min(1.0, p.at(taken[1]) / 0.5)};
  const double last = rho[1] * (3 + 0.5 * 2 - 2);
  const double first = rho[0] * (3 + 0.5 * (2 + last) - 2);
  CHECK(distance(value.read().values, 2 + (first + last) / 2) < 1e-6);
  const double entropy = -p[0] * std::log(p[0]) - p[1] * std::log(p[1]);
  const double ascent = (first * (taken[0] - p[1]) + last * (taken[1] - p[1])) / 2 -
                        0.1 * p[1] * (std::log(p[1]) + entropy);
  CHECK(distance(logits.read().values, {std::log(p[0]) - ascent, std::log(p[1]) + ascent}) < 1e-6);
}

TEMPLATE_TEST_CASE("PPO's step shrinks with advantages that are under the floor", "[algorithms]",
                   EVERY_BACKEND) {
  // A uniform policy took each action once, with the advantages 3 - gap and 3 + gap. The returns'
  // root mean square is 5. One step of SGD moves the second logit by gap / divisor / 2.
  const auto moved = [](float gap, std::optional<double> floor) {
    Ppo<TestType> agent({Box({1}), Discrete(2)}, {.learning_rate = 1,
                                                  .network = {.hidden = {}},
                                                  .optimizer = Sgd{},
                                                  .max_gradient_norm = {},
                                                  .advantage_floor = floor});
    const Matrix records = matrix(2, 2, {0.0F, std::log(0.5F), 1.0F, std::log(0.5F)});
    std::vector advantages{3 - gap, 3 + gap};
    std::vector returns{-1.0F, 7.0F};
    driver_of<detail::EpochDriver>(agent).update(
        minibatch_of(Matrix(2, 1), records, advantages, returns), 0);
    return agent.model().policy.network().parameter("output.bias").read().values[1];
  };
  CHECK(distance(moved(0.125F, {}), 0.5 / std::sqrt(2)) < 1e-6);
  CHECK(distance(moved(0.125F, 0.2), 0.125 / (0.2 * 5) / 2) < 1e-6);
  CHECK(moved(0, 0.2) == 0);
  CHECK(moved(2, 0.2) == moved(2, {}));
}

TEST_CASE("PPO leaves a rollout once the KL passes its target", "[algorithms]") {
  const auto updates = [](std::optional<double> target) {
    Ppo agent(CartPole::spec(), {.learning_rate = 0.01,
                                 .batch_size = 64,
                                 .rollout_steps = 64,
                                 .epochs = 20,
                                 .target_kl = target});
    CartPole environment;
    return train(agent, environment, {.steps = 128}).updates;
  };
  CHECK(updates({}) == 40);
  CHECK(updates(1e-9) == 2);
}

}  // namespace tandem::test
