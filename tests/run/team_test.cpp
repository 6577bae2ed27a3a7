#include "core/team.hpp"

#include <atomic>
#include <latch>
#include <thread>

#include "algorithms/harness.hpp"
#include "run/team_trial.hpp"

namespace tandem::test {

TEST_CASE("A team does each task once, and passes on the first error after all have ended",
          "[run]") {
  detail::Team team(5);
  for (Index round = 0; round < 300; ++round) {
    std::vector<int> done(1 + round % 9);
    const auto count = [&](Index i) { ++done[i]; };
    team.run(std::ssize(done), detail::Task(&count), 1 + round % 7);
    REQUIRE(done == std::vector(done.size(), 1));
    if (round % 50 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));  // They fall asleep.
  }

  std::latch together(5);
  std::atomic<int> ended = 0;
  const auto fail = [&](Index i) {
    together.arrive_and_wait();
    ++ended;
    if (i >= 2) throw std::domain_error(detail::text("task ", i));
  };
  check_throws<std::domain_error>([&] { team.run(5, detail::Task(&fail), 5); }, "task 2");
  CHECK(ended == 5);
}

TEST_CASE("The learner settles on its team or on itself, whichever is faster at the time",
          "[run]") {
  detail::TeamTrial trial;
  Random random(1);
  constexpr double alone = 1e-4;
  for (const double together : {0.6e-4, 3e-4, 0.8e-4, 1.2e-4}) {
    constexpr int minibatches = 200'000;
    double total = 0;
    for (int i = 0; i < minibatches; ++i) {
      const double seconds = (trial.together() ? together : alone) * random.uniform(0.5, 1.5);
      trial.record(seconds, 1);
      total += seconds;
    }
    CHECK(total < 1.04 * minibatches * std::min(together, alone));
  }
}

TEMPLATE_TEST_CASE("The learner's threads change no bit of what is learned", "[run]",
                   EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (algorithm.name == "es") continue;
    INFO(algorithm.name);
    // Large enough to be divided, and no size a multiple of a packet.
    std::vector<std::string> settings{backend_setting<TestType>(), "network.hidden=[203,150]",
                                      "batch_size=77",
                                      algorithm.continuous ? "env=Pendulum-v1" : "env=CartPole-v1"};
    if (algorithm.name == "ppo") settings.insert(settings.end(), {"rollout_steps=600", "epochs=1"});
    if (algorithm.discrete != algorithm.continuous) settings.emplace_back("update_every=100");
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

TEST_CASE("PPO's threads collect whole, fresh rollouts, the same every time", "[run]") {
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
          "[run]") {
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
