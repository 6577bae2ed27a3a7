#include <atomic>
#include <chrono>
#include <ctime>
#include <future>
#include <thread>

#include "support/testing.hpp"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;

/// Calls a hook, with its own number, before each step.
struct Hooked {
  Pendulum task;
  std::function<void(int)> hook;
  int number;

  static EnvironmentSpec spec() { return Pendulum::spec(); }
  auto reset(std::uint64_t seed) { return task.reset(seed); }
  auto step(const Action& action) {
    hook(number);
    return task.step(action);
  }
};

auto hooked(const std::function<void(int)>& hook) {
  return [hook, made = 0]() mutable { return Hooked{{}, hook, made++}; };
}

Impala<> small_impala() {
  return Impala(Pendulum::spec(),
                {.network = {.hidden = {8}}, .batch_size = 20, .unroll_steps = 10});
}

/// Counts the threads that have touched it and have not ended.
struct ThreadCensus {
  static inline std::atomic<int> alive = 0;
  ThreadCensus() { ++alive; }
  ~ThreadCensus() { --alive; }
  static void enrol() { thread_local const ThreadCensus entry; }
};

std::clock_t processor_clock() {
#ifdef _WIN32
  return 0;  // There std::clock is the wall's, so only other systems prove that threads sleep.
#else
  return std::clock();
#endif
}

}  // namespace

TEST_CASE("A slow learner holds samplers at a bounded lead, asleep, and can leave a full queue",
          "[rollout]") {
  auto agent = small_impala();
  std::atomic<std::int64_t> stepped = 0;
  TrainOptions options{.steps = 1'000'000, .environments = 2, .threads = 3, .progress_seconds = 0};
  options.on_progress = [&](const Progress& progress) {
    if (progress.updates < 5) return;
    std::this_thread::sleep_for(200ms);
    const std::clock_t before = processor_clock();
    std::this_thread::sleep_for(300ms);
    CHECK(processor_clock() - before < CLOCKS_PER_SEC / 10);
    // A trajectories of 10 in each sampler's hands and one for each in the queue.
    CHECK(stepped - progress.steps == 40);
    CHECK(ThreadCensus::alive == 2);
    throw std::runtime_error("stop here");
  };
  const auto count = [&](int) {
    ThreadCensus::enrol();
    ++stepped;
  };
  check_throws<std::runtime_error>([&] { train(agent, hooked(count), options); }, "stop here");
  CHECK(ThreadCensus::alive == 0);
}

TEST_CASE("A stalled sampler does not hold up the others", "[rollout]") {
  auto agent = small_impala();
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  bool done = false;
  TrainOptions options{.steps = 3000, .environments = 2, .threads = 3, .progress_seconds = 0};
  options.on_progress = [&](const Progress& progress) {
    if (progress.updates >= 100 && !std::exchange(done, true)) release.set_value();
  };
  const auto stall_first = [&](int number) {
    if (number == 0) released.wait();
  };
  CHECK(train(agent, hooked(stall_first), options).updates == 150);
}

TEST_CASE("A learner with nothing to learn sleeps until there is", "[rollout]") {
  auto agent = small_impala();
  std::clock_t spent = 0;
  const auto stall_once = [&, done = false](int) mutable {
    if (std::exchange(done, true)) return;
    const std::clock_t before = processor_clock();
    std::this_thread::sleep_for(400ms);
    spent = processor_clock() - before;
  };
  CHECK(train(agent, hooked(stall_once), {.steps = 40, .threads = 2}).updates == 2);
  CHECK(spent < CLOCKS_PER_SEC / 10);
}

TEST_CASE("An environment's exception reaches the caller, and the agent trains on", "[rollout]") {
  for (const std::string algorithm : {"impala", "ddpg", "ppo"}) {
    for (const std::int64_t threads : {1, 3}) {
      Agent agent = Config::parse("{}", {"algorithm=" + algorithm, "network.hidden=[8]"})
                        .make_agent(Pendulum::spec());
      std::atomic<int> steps = 0;
      const auto crash = [&](int number) {
        if (number == 1 && ++steps == 100) throw std::domain_error("simulator crashed");
      };
      TrainOptions options{.steps = 100'000'000, .environments = 2, .threads = threads};
      check_throws<std::domain_error>([&] { train(agent, hooked(crash), options); },
                                      "simulator crashed");
      options.steps = 300;
      CHECK(train(agent, hooked(crash), options).steps >= 300);
    }
  }
}

TEST_CASE("With sampler threads a replay algorithm holds its ratio of updates to steps",
          "[rollout]") {
  for (const std::string algorithm : {"dqn", "ddpg", "td3", "sac"}) {
    const Config config = Config::parse(
        R"({"network": {"hidden": [8]}, "batch_size": 8, "warmup_steps": 100, "update_every": 4, "updates_per_round": 3})",
        {"algorithm=" + algorithm, algorithm == "dqn" ? "env=CartPole-v1" : "env=Pendulum-v1"});
    Agent agent = config.make_agent();
    const TrainResult result =
        train(agent, config.environment_factory(),
              {.steps = 1000, .environments = 3, .threads = 4, .samplers = 3});
    CHECK(result.updates == 3 * (result.steps / 4 - 25));
    CHECK((result.steps >= 1000 && result.steps < 1010));
  }
}

TEST_CASE("Each thread gets an environment by default, and a long round does not overrun the steps",
          "[rollout]") {
  int made = 0;
  const auto counted = [&] {
    ++made;
    return CartPole();
  };
  Ppo ppo(CartPole::spec());
  train(ppo, counted, {.steps = 10, .threads = 3});
  CHECK(std::exchange(made, 0) == 3);
  Dqn dqn(CartPole::spec(), {.update_every = 200'000});
  CHECK(train(dqn, counted, {.steps = 1000, .threads = 3, .samplers = 2}).steps == 1024);
  CHECK(made == 2);
  CHECK_REFUSED("cannot have samplers",
                train(ppo, counted, {.steps = 10, .threads = 3, .samplers = 1}));
  CHECK_REFUSED("need 3 threads, not 2",
                train(dqn, counted, {.steps = 10, .threads = 2, .samplers = 2}));
}

TEST_CASE("Evolution strategies learn the same on any number of threads", "[rollout]") {
  const auto weights = [](std::int64_t threads) {
    Es agent(CartPole::spec(), {.network = {.hidden = {4}}, .population = 8, .sigma = 1});
    const TrainResult result = train(agent, [] { return CartPole(); },
                                     {.steps = 3000, .environments = 3, .threads = threads});
    CHECK(result.updates > 1);
    return result.policy.weights();
  };
  CHECK(weights(1) == weights(3));
}

TEMPLATE_TEST_CASE("Sampler threads run behind the learner, by a bounded lag", "[rollout]",
                   EVERY_BACKEND) {
  Impala<TestType> agent(
      Pendulum::spec(),
      {.network = {.hidden = {8}}, .batch_size = 20, .unroll_steps = 20, .policy_lag = 0});
  std::atomic<std::int64_t> stepped = 0;
  double greatest = 0;
  TrainOptions options{.steps = 1000, .threads = 2, .progress_seconds = 0};
  options.on_progress = [&](const Progress& progress) {
    greatest = std::max(greatest, progress.metrics.find("train/policy_lag").value_or(0));
    // Lets the sampler get as far ahead as it can.
    while (progress.steps < 1000 && stepped < progress.steps + 40) std::this_thread::sleep_for(1ms);
  };
  train(agent, hooked([&](int) { ++stepped; }), options);
  CHECK(greatest >= 1);
  CHECK(greatest <= 3);
}

}  // namespace tandem::test
