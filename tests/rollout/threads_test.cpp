#include <atomic>
#include <latch>
#include <thread>

#include "support/algorithms.hpp"

namespace tandem::test {

TEMPLATE_TEST_CASE("The learner's threads change no bit of what is learned", "[rollout]",
                   EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (algorithm.name == "es") continue;
    INFO(algorithm.name);
    // Large enough to be divided, and no size a multiple of a packet.
    std::vector<std::string> settings{backend_setting<TestType>(), "network.hidden=[203,150]",
                                      "batch_size=77",
                                      algorithm.continuous ? "env=Pendulum-v1" : "env=CartPole-v1"};
    if (algorithm.has_epochs()) settings.insert(settings.end(), {"rollout_steps=600", "epochs=1"});
    if (algorithm.replays()) settings.emplace_back("update_every=100");
    const Config config = algorithm.config(settings);
    const auto weights = [&](std::int64_t threads) {
      Agent agent = config.make_agent();
      CHECK(train(agent, config.environment_factory(),
                  {.steps = 600, .environments = 1, .threads = threads, .samplers = 0})
                .updates >= 5);
      return agent.policy().weights();
    };
    CHECK(weights(3) == weights(1));
  }
}

TEST_CASE("PPO's threads collect whole, fresh rollouts, the same every time", "[rollout]") {
  const auto weights = [] {
    Ppo agent(CartPole::spec(),
              {.learning_rate = 0.01, .batch_size = 1000, .rollout_steps = 500, .epochs = 1});
    std::vector<std::int64_t> rounds;
    const auto note = [&](const UpdateEvent& event) {
      rounds.push_back(event.steps);
      CHECK(event.metrics.find("train/approx_kl") < 1e-7);
    };
    CHECK(train(agent, [] { return CartPole(); },
                {.steps = 1600, .environments = 3, .threads = 2, .on_update = note})
              .steps == 1602);
    CHECK(rounds == std::vector<std::int64_t>{501, 1002, 1503});
    return agent.policy().weights();
  };
  CHECK(weights() == weights());
}

TEST_CASE("Slow environments step at once on a replay algorithm's threads, with the result of one",
          "[rollout]") {
  struct Slow {
    Pendulum task;
    std::atomic<int>* inside;
    std::atomic<int>* met;
    static EnvironmentSpec spec() { return Pendulum::spec(); }
    auto reset(std::uint64_t seed) { return task.reset(seed); }
    auto step(const Action& action) {
      if (++*inside > 1) ++*met;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      --*inside;
      return task.step(action);
    }
  };
  std::atomic<int> inside = 0;
  std::atomic<int> met = 0;
  const auto weights = [&](std::int64_t threads) {
    Ddpg agent(Pendulum::spec(), {.batch_size = 4, .warmup_steps = 10});
    return train(agent, [&] { return Slow{{}, &inside, &met}; },
                 {.steps = 120, .environments = 3, .threads = threads})
        .policy.weights();
  };
  CHECK(weights(1) == weights(3));
  CHECK(met > 0);
}

}  // namespace tandem::test
