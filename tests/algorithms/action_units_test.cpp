#include "support/algorithms.hpp"

namespace tandem::test {
namespace {

EnvironmentSpec uneven_bounds() { return {Box({1}), Box({2}, {0, -0.2}, {5, 0.8})}; }

/// The first axis of each action of one long episode that never learns.
std::vector<float> first_axis(Agent& agent, int steps) {
  std::vector<float> values;
  for (int step = 0; step < steps; ++step) {
    values.push_back(agent.act(0)[0]);
    agent.observe({.next_observation = 0});
  }
  return values;
}

}  // namespace

TEMPLATE_TEST_CASE("Actions keep to each axis's own bounds, and use them", "[algorithms]",
                   EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (!algorithm.continuous) continue;
    INFO(algorithm.name);
    Agent agent =
        algorithm
            .config({backend_setting<TestType>(), "network.output_scale=3", "learning_rate=0.001"})
            .make_agent(uneven_bounds());
    Random random(1);
    std::array least{infinite, infinite};
    std::array most{-infinite, -infinite};
    for (int step = 0; step < 400; ++step) {
      const double observation = 10 * random.normal();
      for (const Action& action : {agent.act(observation), agent.policy().act(observation)}) {
        least = {std::min(least[0], action[0]), std::min(least[1], action[1])};
        most = {std::max(most[0], action[0]), std::max(most[1], action[1])};
      }
      agent.observe({.reward = random.normal(), .next_observation = 0, .terminated = true});
      agent.update();
    }
    CHECK((least[0] >= 0 && least[1] >= -0.2 && most[0] <= 5 && most[1] <= 0.8));
    CHECK((most[0] - least[0] > 2.5 && most[1] - least[1] > 0.5));
  }
}

TEST_CASE("Replay holds one unit through warm-up and noise", "[algorithms]") {
  Ddpg agent(uneven_bounds(), {.warmup_steps = 50, .noise = {.sigma = 2}});
  std::vector<Action> taken;
  for (int step = 0; step < 100; ++step) {
    taken.push_back(agent.act(step));
    agent.observe({.next_observation = step + 1});
  }
  Random random(1);
  const Transitions batch = driver_of<detail::ReplayDriver>(agent).replay().sample(300, random);
  for (Index i = 0; i < 300; ++i) {
    const Action& action = taken.at(static_cast<std::size_t>(batch.observations(i, 0)));
    CHECK(distance(batch.actions.row(i), {action[0] / 2.5 - 1, (action[1] - 0.3) / 0.5}) < 1e-6);
  }
}

TEMPLATE_TEST_CASE("PPO's ratio is 1 before each first update, clipped actions too", "[algorithms]",
                   EVERY_BACKEND) {
  for (const auto type :
       {Distribution::gaussian, Distribution::beta, Distribution::squashed_gaussian}) {
    const auto deviation = type == Distribution::beta ? std::nullopt : std::optional(12.0);
    Ppo<TestType> agent(uneven_bounds(),
                        {.learning_rate = 0.01,
                         .batch_size = 64,
                         .distribution = {.type = type, .initial_deviation = deviation},
                         .normalize_observations = true,
                         .rollout_steps = 64,
                         .epochs = 1,
                         .clip_range = 1e-4});
    int on_bound = 0;
    for (int step = 0; step < 3 * 64; ++step) {
      const Action action = agent.act(step);
      on_bound += action[0] == 5 ? 1 : 0;
      agent.observe({.reward = action[0], .next_observation = step + 1});
      if (agent.update() > 0) CHECK(agent.metrics().find("train/clip_fraction") == 0.0);
    }
    CHECK(agent.updates() == 3);
    CHECK((on_bound > 20) == deviation.has_value());
  }
}

TEST_CASE("An action that an algorithm cannot take is refused, with what can", "[algorithms]") {
  CHECK_REFUSED("finite bounds", Ddpg({Box({1}), Box({2}, {0, 0}, {1, infinite})}));
  CHECK_REFUSED("use ppo", Ddpg(CartPole::spec()));
  CHECK_REFUSED("finite bounds", Sac({Box({1}), Box({1})}));
  CHECK_REFUSED("finite bounds", Td3({Box({1}), Box({1})}));
  CHECK_REFUSED("ddpg, td3 or sac", Dqn(Pendulum::spec()));
}

TEST_CASE("Noise has its stated deviation and memory", "[algorithms]") {
  const auto measure = [](const NoiseOptions& noise) {
    Ddpg agent({Box({1}), Box({1}, -10, 10)},
               {.network = {.hidden = {}, .output_scale = 0}, .warmup_steps = 0, .noise = noise});
    const std::vector<float> x = first_axis(agent, 40'000);
    const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
    return std::array{std::sqrt(squares / 40'000),
                      std::inner_product(x.begin() + 1, x.end(), x.begin(), 0.0) / squares};
  };
  CHECK(distance(measure({.sigma = 0.1}), {1, 0}) < 0.02);
  CHECK(
      distance(
          measure({.type = NoiseType::ornstein_uhlenbeck, .sigma = 0.1, .theta = 0.8, .dt = 0.25}),
          {0.5 / 0.6, 0.8}) < 0.03);
}

TEST_CASE("Ornstein-Uhlenbeck noise starts each episode at 0", "[algorithms]") {
  Ddpg agent(
      {Box({1}), Box({1}, -1, 1)},
      {.network = {.hidden = {}, .output_scale = 0},
       .warmup_steps = 0,
       .noise = {.type = NoiseType::ornstein_uhlenbeck, .sigma = 0.01, .theta = 0, .dt = 1}});
  for (int episode = 0; episode < 20; ++episode) {
    CHECK(std::abs(first_axis(agent, 500).front()) < 0.05);
    agent.end();
  }
}

TEST_CASE("Epsilon is the chance of a uniformly random action", "[algorithms]") {
  Dqn agent({Box({1}), Discrete(4, 10)},
            {.warmup_steps = 0, .epsilon = Schedule::linear(0.8, 0, 8000)});
  const float greedy = agent.policy().act(0)[0];
  CHECK((greedy >= 10 && greedy <= 13));
  for (const double epsilon : {0.6, 0.2, 0.0}) {
    CHECK(distance(static_cast<double>(std::ranges::count(first_axis(agent, 4000), greedy)) / 4000,
                   1 - 0.75 * epsilon) < 0.03);
  }
}

}  // namespace tandem::test
