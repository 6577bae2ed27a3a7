// An episode observes 0, 1, 2, 3 and pays 1 a step; gamma is 0.9 and V(x) = 10 x / 3.

#include "support/algorithms.hpp"

namespace tandem::test {
namespace {

struct Ending {
  bool terminated;
  bool truncated;
  float last_target;
};
constexpr std::array endings{Ending{false, true, 10}, Ending{true, false, 1},
                             Ending{true, true, 1}};

/// Two episodes on stream 0, with a shorter one on stream 1 in their midst: 7 steps in all.
void play_counting(Agent& agent, const Ending& ending) {
  for (int step = 0; step < 6; ++step) {
    const bool last = step % 3 == 2;
    agent.act(step % 3);
    if (step == 4) {
      agent.act_for(1, 2);
      agent.observe_for(1, {1, 3, ending.terminated, ending.truncated});
    }
    // Within an episode the outcome's reading is a little off, and the next act's replaces it.
    agent.observe(
        {1, step % 3 + (last ? 1 : 1.001), last && ending.terminated, last && ending.truncated});
  }
  agent.update();
}

template <class N>
void set_counting_values(N& network) {
  Weights weights = read_weights(network);
  for (auto& entry : weights) std::ranges::fill(entry.second.values, 0.0F);
  weights["output.weight"].values[0] = 10.0F / 3;
  write_weights(network, weights);
}

/// Where `targets` has a row for each step of 3 + 1 + 3, and one after each episode.
void check_full_returns(std::span<const float> targets, const Ending& ending) {
  const double last = ending.last_target;
  const std::vector expected{1 + 0.9 * (1 + 0.9 * last), 1 + 0.9 * last, last};
  REQUIRE(targets.size() == 10);
  CHECK(distance(targets.first(3), expected) < 1e-6);
  CHECK(distance(targets[4], last) < 1e-6);
  CHECK(distance(targets.subspan(6, 3), expected) < 1e-6);
}

void check_one_step_targets(const Transitions& batch, std::span<const float> targets,
                            const Ending& ending) {
  const std::array expected{4.0F, 7.0F, ending.last_target};
  for (Index i = 0; i < batch.observations.rows(); ++i) {
    CHECK(distance(targets[i], expected.at(static_cast<std::size_t>(batch.observations(i, 0)))) <
          1e-6);
  }
}

}  // namespace

TEMPLATE_TEST_CASE("PPO and IMPALA bootstrap through truncation only", "[algorithms]",
                   EVERY_BACKEND) {
  const EnvironmentSpec spec{Box({1}), Discrete(2)};
  for (const Ending& ending : endings) {
    Ppo<TestType> ppo(spec,
                      {.gamma = 0.9, .network = {.hidden = {}}, .lambda = 1, .rollout_steps = 7});
    set_counting_values(ppo.model().baseline->network());
    play_counting(ppo, ending);
    check_full_returns(driver_of<detail::EpochDriver>(ppo).batch().returns, ending);

    Impala<TestType> impala(
        spec,
        {.gamma = 0.9, .network = {.hidden = {}}, .batch_size = 7, .normalize_rewards = false});
    set_counting_values(impala.model().baseline->network());
    play_counting(impala, ending);
    check_full_returns(driver_of<detail::RolloutDriver>(impala).batch().returns, ending);
  }
}

TEMPLATE_TEST_CASE("The replay algorithms bootstrap through truncation only", "[algorithms]",
                   EVERY_BACKEND) {
  Random random(1);
  for (const Ending& ending : endings) {
    Dqn<TestType> dqn({Box({1}), Discrete(2)},
                      {.gamma = 0.9, .network = {.hidden = {}}, .double_q = false});
    set_counting_values(dqn.model().target());
    play_counting(dqn, ending);
    Transitions batch = driver_of<detail::ReplayDriver>(dqn).replay().sample(40, random);
    check_one_step_targets(batch, dqn.model().targets(batch), ending);

    const EnvironmentSpec spec{Box({1}), Box({1}, -1, 1)};
    const NetworkOptions silent{.hidden = {}, .output_scale = 0};
    // With critics that say 0, the error of each row is its target.
    const auto check = [&](auto agent) {
      for (Index i = 0; i < agent.model().critic_count(); ++i)
        set_counting_values(agent.model().target_critic(i));
      play_counting(agent, ending);
      auto& learner = driver_of<detail::ReplayDriver>(agent);
      const Transitions drawn = learner.replay().sample(40, random);
      check_one_step_targets(drawn, learner.update(drawn, 0).errors, ending);
    };
    check(Ddpg<TestType>(spec, {.gamma = 0.9, .network = silent}));
    check(Td3<TestType>(spec, {.gamma = 0.9, .network = silent}));
    check(Sac<TestType>(spec, {.gamma = 0.9, .network = silent, .alpha = 1e-20}));

    Dqn<TestType> far(dqn.spec(),
                      {.gamma = 0.9, .network = {.hidden = {}}, .n_step = 2, .double_q = false});
    set_counting_values(far.model().target());
    play_counting(far, ending);
    batch = driver_of<detail::ReplayDriver>(far).replay().sample(40, random);
    const std::array expected{1 + 0.9 * 7, 1 + 0.9 * ending.last_target, 1.0 * ending.last_target};
    const std::span<const float> targets = far.model().targets(batch);
    for (Index i = 0; i < 40; ++i)
      CHECK(distance(targets[i], expected.at(static_cast<std::size_t>(batch.observations(i, 0)))) <
            1e-6);
  }
}

TEST_CASE("An abandoned stream gets no invented step, and a noisy one stays whole",
          "[algorithms]") {
  Dqn agent({Box({1}), Discrete(2)}, {.gamma = 0.5, .n_step = 2});
  agent.act(0);
  agent.observe({.reward = 1, .next_observation = 1.001});  // The sensor is read twice.
  agent.act(1);
  agent.observe({.reward = 2, .next_observation = 2.001});
  agent.act(2);
  agent.end();
  agent.act(20);
  agent.observe({.reward = 7, .next_observation = 21});

  Random random(1);
  detail::Replay& replay = driver_of<detail::ReplayDriver>(agent).replay();
  CHECK(replay.size() == 3);
  const std::map<float, std::vector<double>> expected{
      {0, {2, 0.25, 2.001}}, {1, {2, 0.5, 2.001}}, {20, {7, 0.5, 21}}};
  const Transitions batch = replay.sample(30, random);
  for (Index i = 0; i < 30; ++i) {
    CHECK(distance({batch.rewards[i], batch.discounts[i], batch.next_observations(i, 0)},
                   expected.at(batch.observations(i, 0))) == 0);
  }
  CHECK(agent.open_streams() == 1);
}

}  // namespace tandem::test
