// The options that make one setting serve many tasks.

#include "support/walk.hpp"
#include "tandem/algorithms/detail/correlated_noise.hpp"

namespace tandem::test {

TEST_CASE("Correlated noise is standard normal from the first step, with the stated correlation",
          "[algorithms]") {
  constexpr Index streams = 20'000;
  detail::CorrelatedNoise noise(16);
  Matrix states(streams, noise.state_size(2));
  Random random(1);
  const Matrix first(noise.draw(states, 2, random));
  const auto mean_product = [&](ConstMatrixView one, Index column, ConstMatrixView other) {
    double sum = 0;
    for (Index row = 0; row < streams; ++row) sum += one(row, column) * other(row, 0);
    return sum / streams;
  };
  CHECK(distance(mean_product(first, 0, first), 1) < 0.04);
  CHECK(distance(mean_product(first, 1, first), 0) < 0.03);
  for (int lag = 1; lag <= 20; ++lag) {
    const ConstMatrixView later = noise.draw(states, 2, random);
    CHECK(distance(mean_product(later, 0, later), 1) < 0.04);
    CHECK(distance(mean_product(first, 0, later),
                   (std::exp(-lag / 16.0) + std::exp(-lag / 4.0)) / 3) < 0.03);
  }
}

TEST_CASE("noise_steps correlates the actions, in a warm-up too", "[algorithms]") {
  const auto correlation = [](std::int64_t warmup_steps, std::int64_t noise_steps) {
    Sac agent({Box({1}), Box({1}, -1, 1)},
              {.warmup_steps = warmup_steps, .noise_steps = noise_steps});
    detail::Moments products;
    detail::Moments actions;
    for (float last = 0; actions.count < 4000;) {
      const float action = agent.act(0)[0];
      agent.observe({.next_observation = 0});
      products.add(std::exchange(last, action) * action);
      actions.add(action);
    }
    return (products.mean - actions.mean * actions.mean) / actions.variance();
  };
  for (const std::int64_t warmup_steps : {0, 5000}) {
    CHECK(std::abs(correlation(warmup_steps, 1)) < 0.06);
    CHECK(correlation(warmup_steps, 64) > 0.55);
  }
}

TEST_CASE("adaptive_kl holds the KL near its target, and never raises the rate", "[algorithms]") {
  const auto later_means = [](double rate, std::optional<double> target) {
    Ppo agent(Pendulum::spec(), {.learning_rate = rate,
                                 .network = {.hidden = {16}},
                                 .normalize_rewards = true,
                                 .rollout_steps = 256,
                                 .epochs = 4,
                                 .adaptive_kl = target});
    detail::Moments kl;
    detail::Moments rates;
    train(agent, Pendulum(), {.steps = 12'800, .on_update = [&](const UpdateEvent& event) {
                                if (event.steps < 6400) return;
                                kl.add(event.metrics.find("train/approx_kl").value());
                                rates.add(event.metrics.find("train/learning_rate").value());
                              }});
    return std::pair(kl.mean, rates.mean);
  };
  CHECK(later_means(0.03, {}).first > 0.003);
  const auto [kl, rate] = later_means(0.03, 0.001);
  CHECK((kl > 0.0006 && kl < 0.0016 && rate < 0.02));
  CHECK(distance(later_means(1e-5, 0.001).second / 1e-5, 1) < 1e-6);
}

TEST_CASE("A replay algorithm with both normalisers learns the same in any units", "[algorithms]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (!algorithm.replays()) continue;
    INFO(algorithm.name);
    const auto learned = [&](float unit, const char* normalize) {
      Agent agent = algorithm
                        .config({detail::text("normalize_observations=", normalize),
                                 detail::text("normalize_rewards=", normalize), "n_step=2"})
                        .make_agent({Box({2}), algorithm.action()});
      Random random(1);
      const auto sense = [&] {
        return std::array{unit * random.normal(), unit * random.uniform(3, 4)};
      };
      for (int step = 0; step < 60; ++step) {
        // The first action after the warm-up comes before any statistics.
        agent.act(step == 16 ? std::array{0.0, 0.0} : sense());
        agent.observe({unit * random.normal(), sense(), true});
        agent.update();
      }
      Weights weights = agent.policy().weights();
      std::erase_if(weights,
                    [](const auto& entry) { return entry.first.starts_with("normalizer"); });
      return flat(weights);
    };
    // In far larger units, the first few values would pass for glitches.
    CHECK(distance(learned(2, "true"), learned(0.125, "true")) < 1e-4);
    CHECK(distance(learned(2, "false"), learned(0.125, "false")) > 1e-2);
  }
}

TEST_CASE("A replay's rewards are divided by the deviation of the discounted return",
          "[algorithms]") {
  Dqn agent({Box({1}), Discrete(2)}, {.gamma = 0.5, .warmup_steps = 2, .normalize_rewards = true});
  for (const double reward : {4, -6, 2}) {
    agent.act(0);
    agent.observe({.reward = reward, .next_observation = 0});
  }
  REQUIRE(agent.update() == 1);
  // The running returns are 4, -4 and 0.
  const double deviation = std::sqrt(32.0 / 3);
  const auto drawn = driver_of<detail::ReplayDriver>(agent).replay().drawn().rewards;
  const auto [least, most] = std::ranges::minmax(drawn);
  CHECK(distance({least, most}, {-6 / deviation, 4 / deviation}) < 1e-6);
}

}  // namespace tandem::test
