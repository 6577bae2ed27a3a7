#include "support/algorithms.hpp"

namespace tandem::test {

TEST_CASE("On one thread IMPALA's acting weights keep the lag that was asked for", "[drivers]") {
  for (const std::int64_t lag : {0, 1, 5}) {
    Impala agent(Pendulum::spec(), {.batch_size = 20, .unroll_steps = 20, .policy_lag = lag});
    Pendulum environment;
    train(agent, environment, {.steps = 200});
    CHECK(agent.metrics().find("train/policy_lag") == static_cast<double>(lag));
  }
}

TEST_CASE("Normalised rewards keep their differences on a large offset", "[drivers]") {
  for (const double offset : {20.0, -20.0}) {
    Ppo agent({Box({1}), Discrete(2)}, {.normalize_rewards = true, .rollout_steps = 2});
    for (const double extra : {0, 1}) {
      agent.act(0);
      agent.observe({.reward = offset + extra, .next_observation = 0, .terminated = true});
    }
    agent.update();
    const auto returns = driver_of<detail::EpochDriver>(agent).batch().returns;
    CHECK(distance(returns[2] - returns[0], 5 / std::abs(offset + 0.5)) < 1e-5);
  }
}

TEST_CASE("Normalised rewards make PPO's targets independent of their scale", "[drivers]") {
  const auto targets = [](double scale, bool normalize) {
    Ppo agent({Box({1}), Discrete(2)}, {.normalize_rewards = normalize, .rollout_steps = 50});
    for (int step = 0; step < 50; ++step) {
      agent.act(0);
      agent.observe({.reward = scale * std::sin(step), .next_observation = 0});
    }
    agent.update();
    return flat(detail::as_row(driver_of<detail::EpochDriver>(agent).batch().returns));
  };
  CHECK(distance(targets(1000, true), targets(1, true)) < 1e-4);
  CHECK(distance(targets(1000, false), targets(1, false)) > 10);
}

}  // namespace tandem::test
