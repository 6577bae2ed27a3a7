#include <cfenv>
#include <future>
#include <semaphore>
#include <thread>

#include "agent/inbox.hpp"
#include "support/algorithms.hpp"
#include "support/scenery.hpp"
#include "support/testing.hpp"
#ifdef __linux__
#include "support/process.hpp"
#endif

namespace tandem::test {
namespace {

void play_steps(Agent& agent, int steps, StreamId stream = 0) {
  for (int step = 0; step < steps; ++step) {
    const float action = agent.act_for(stream, step % 3)[0];
    agent.observe_for(stream, {action, (step + 1) % 3, step % 5 == 4});
  }
}

/// Does whatever `body` does in place of an update rule.
struct Scripted {
  std::function<void(const OptimizerStep&)> body;
  static int state_size() { return 0; }
  void update(const OptimizerStep& step) const { body(step); }
};

}  // namespace

TEMPLATE_TEST_CASE("In the background a round ends in the same weights as in the foreground",
                   "[agent]", EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    const Config config = algorithm.config({backend_setting<TestType>()});
    Agent front = config.make_agent({Box({1}), algorithm.action()});
    Agent back = config.make_agent(front.spec());
    const int steps = algorithm.name == "impala" ? 15 : 35;
    play_steps(front, steps);
    play_steps(back, steps);
    const std::int64_t updates = front.update();
    BackgroundLearner learner(back);
    learner.wait();
    CHECK((updates > 0 && back.update() == updates && back.update() == 0));
    CHECK(back.policy().weights() == front.policy().weights());
    CHECK(back.metrics().find("train/gradient_norm") ==
          front.metrics().find("train/gradient_norm"));

    play_steps(back, 70);
    learner.wait();
    CHECK(back.updates() > updates);
  }
}

TEST_CASE(
    "While the learner is held half way through its weights, the host plays on with "
    "whole ones",
    "[agent]") {
  std::binary_semaphore held(0);
  std::binary_semaphore released(0);
  // Each minibatch adds 1 to every weight. The third stops with them torn apart.
  const Scripted rule{[&](const OptimizerStep& step) {
    if (step.weights.size() == 1) return;  // The deviation.
    if (step.count == 3) {
      step.weights.front() += 1000;
      held.release();
      released.acquire();
      step.weights.front() -= 1000;
    }
    for (float& weight : step.weights) weight += 1;
  }};
  Ppo agent({Box({1}), Box({1})}, {.network = {.hidden = {}, .output_scale = 0},
                                   .optimizer = rule,
                                   .critic_optimizer = Sgd{},
                                   .batch_size = 10,
                                   .distribution = {.initial_deviation = 1e-6},
                                   .rollout_steps = 40,
                                   .epochs = 1});
  BackgroundLearner learner(agent);
  const auto frame = [&] {
    const float action = agent.act(1)[0];
    agent.observe({.next_observation = 1});
    agent.update();
    return action;
  };
  for (int step = 0; step < 40; ++step) frame();
  held.acquire();
  for (int step = 0; step < 600; ++step) REQUIRE(std::abs(frame()) < 1e-4);
  CHECK((agent.updates() == 0 && agent.policy().act(1)[0] == 0));
  released.release();
  learner.wait();
  // That round, and the newest of the fifteen that arrived meanwhile, on a weight and a bias.
  CHECK(distance(frame(), 16) < 1e-4);
  CHECK(agent.metrics().find("train/dropped_steps") == 14 * 40);
}

TEST_CASE("A rollout that a batch overshoots is kept or dropped whole, endings included",
          "[agent]") {
  for (const bool background : {true, false}) {
    Ppo agent({Box({1}), Discrete(2)},
              {.network = {.hidden = {}}, .batch_size = 10, .rollout_steps = 21, .epochs = 1});
    std::optional<BackgroundLearner> learner;
    if (background) learner.emplace(agent);
    std::vector<int> ids(10);
    std::iota(ids.begin(), ids.end(), 0);
    for (int frame = 0; frame < 60; ++frame) {
      agent.act_batch(ids, ids);
      agent.observe_batch(ids, {ids, ids, {1, 1, 1, 0, 0, 0, 0, 0, 0, 0}});
      if (background) learner->wait();
      agent.update({.time = std::chrono::seconds(0)});
    }
    const auto dropped = static_cast<int>(agent.metrics().find("train/dropped_steps").value_or(0));
    // Too small a budget loses rounds of 30, less any ended episodes that were taken early.
    CHECK((background ? dropped == 0 && agent.updates() == 60 : dropped > 0 && dropped % 3 == 0));
  }
}

TEST_CASE("No transition spans what a held learner had no room for, also once it has stopped",
          "[agent]") {
  constexpr Index width = 1 << 16;  // 128 steps fill the inbox.
  std::binary_semaphore held(0);
  std::binary_semaphore released(0);
  Dqn agent({Box({width}), Discrete(2)}, {.network = {.hidden = {}},
                                          .batch_size = 1,
                                          .replay = {.capacity = 200},
                                          .warmup_steps = 0,
                                          .epsilon = 1});
  std::vector<float> seen(width);
  const auto step = [&] {
    agent.act(seen);
    seen[0] += 1;
    agent.observe({.next_observation = seen});
  };
  BackgroundLearner learner(agent, {[&](const UpdateEvent& event) {
                              if (event.updates > 1) return;
                              held.release();
                              released.acquire();
                            }});
  step();
  held.acquire();
  for (int i = 0; i < 150; ++i) step();
  released.release();
  learner.stop();
  step();
  CHECK(agent.metrics().find("train/dropped_steps") == 22);
  Random random;
  for (int draw = 0; draw < 700; ++draw) {
    const Transitions stored = driver_of<detail::ReplayDriver>(agent).replay().sample(1, random);
    REQUIRE(stored.next_observations(0, 0) == stored.observations(0, 0) + 1);
  }
}

TEST_CASE("The learner's error reaches the host once, and learning goes on", "[agent]") {
  const Scripted rule{[](const OptimizerStep& step) {
    if (step.count == 2 || step.count == 4) throw std::domain_error("optimizer broke");
  }};
  Dqn agent({Box({1}), Discrete(2)}, {.optimizer = rule, .warmup_steps = 0});
  std::counting_semaphore<> logged(0);
  agent.set_log([&](LogLevel level, std::string_view message) {
    if (level == LogLevel::error && message.ends_with("optimizer broke")) logged.release();
  });
  play_steps(agent, 5);
  BackgroundLearner learner(agent);
  check_throws<std::domain_error>([&] { learner.wait(); }, "optimizer broke");
  logged.acquire();
  logged.acquire();
  check_throws<std::domain_error>(
      [&] {
        while (true) {
          agent.act(0);
          agent.end();
        }
      },
      "optimizer broke");
  learner.wait();
  CHECK(agent.updates() == 3);
}

TEST_CASE("A background learner has the learner to itself until it stops, and loses no step",
          "[agent]") {
  Dqn agent(CartPole::spec(), {.batch_size = 4, .warmup_steps = 0, .updates_per_round = 3});
  CartPole environment;
  std::optional<BackgroundLearner> learner(std::in_place, agent);
  CHECK_REFUSED("has a BackgroundLearner already", BackgroundLearner(agent));
  CHECK_REFUSED("stop() that first", agent.model());
  CHECK_REFUSED("stop() that first", train(agent, environment, {.steps = 1}));
  for (int step = 0; step < 100; ++step) {
    agent.act({0, 0, 0, 0});
    agent.observe({.next_observation = {0, 0, 0, 0}});
  }
  learner.reset();
  agent.update();
  CHECK(agent.updates() == 300);

  learner.emplace(agent, BackgroundOptions{[&](const UpdateEvent&) { learner->stop(); }});
  agent.act({0, 0, 0, 0});
  agent.observe({.next_observation = {0, 0, 0, 0}});
  CHECK_REFUSED("own thread cannot call stop()", learner->wait());
  agent = Dqn(CartPole::spec());  // The learner outlives its agent.
  learner->stop();
}

TEST_CASE("Several threads act, observe, update and read one agent at once", "[agent]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    Agent agent = algorithm.config().make_agent({Box({1}), algorithm.action()});
    std::array<std::future<void>, 3> players;
    for (StreamId stream = 0; stream < 3; ++stream) {
      players.at(stream) = std::async(std::launch::async, [&, stream] {
        for (int burst = 0; burst < 20; ++burst) {
          play_steps(agent, 10, stream);
          agent.update({.minibatches = 2});
        }
      });
    }
    for (int turn = 0; turn < 5; ++turn) {
      const BackgroundLearner learner(agent, {[&](const UpdateEvent&) { agent.policy(); }});
      CHECK(all_finite(agent.policy().weights()));
      agent.metrics();
    }
    for (std::future<void>& player : players) player.get();
    agent.update();
    CHECK((agent.steps() == 600 && agent.open_streams() == 0 && agent.updates() > 0));
  }
}

TEST_CASE("Threads share one policy", "[agent]") {
  const Policy policy = random_policy({.environment = {Box({1}), Box({1})},
                                       .decodings = {detail::Decoding::gaussian},
                                       .network = {.recurrent = Recurrence()},
                                       .history = 2});
  const auto episode = [&] {
    Policy::State state;
    double total = 0;
    for (int step = 0; step < 2000; ++step) total += policy.act(state, step % 7)[0];
    return total;
  };
  std::future<double> other = std::async(std::launch::async, episode);
  CHECK(episode() == other.get());
}

TEST_CASE("A full inbox drops deliveries, and the stream goes on after a marked gap", "[agent]") {
  detail::SegmentInbox inbox(0, 40);
  const Matrix rows(2, 2);
  detail::Rollout delivery;
  const auto deliver = [&] {
    delivery.accept({{.slot = 3}, rows, rows.view().row_range(0, 1), rows.flat().first(1)});
    inbox.add(delivery);
  };
  for (int i = 0; i < 10; ++i) deliver();
  detail::Rollout taken;
  CHECK((inbox.take(taken) == 7 && taken.steps() == 3));
  deliver();
  deliver();
  taken.clear();
  CHECK(inbox.take(taken) == 0);
  CHECK((taken.segment(0).head.starts && taken.segment(0).head.after_gap &&
         !taken.segment(1).head.starts));
}

TEST_CASE("Learning leaves the host's rounding mode as it was", "[agent]") {
  Dqn agent({Box({1}), Discrete(2)}, {.warmup_steps = 0});
  play_steps(agent, 3);
  std::fesetround(FE_UPWARD);
  agent.update();
  const volatile float tiny = 1e-20F;
  const bool rounds_up = 1.0F + tiny > 1.0F;
  std::fesetround(FE_TONEAREST);
  CHECK((rounds_up && agent.updates() == 3));
}

#ifdef __linux__
TEMPLATE_TEST_CASE("100,000 acts from a fresh thread keep memory flat and start no other",
                   "[agent]", EVERY_BACKEND) {
  Dqn<TestType> agent({Box({1}), Discrete(2)},
                      {.network = {.hidden = {4}}, .warmup_steps = 0, .epsilon = 0});
  const auto acts = [&](int count) {
    for (int i = 0; i < count; ++i) {
      agent.act(i);
      agent.end();
    }
    return std::pair(heap_bytes(), thread_count());
  };
  const auto [early, late] = std::async(std::launch::async, [&] {
                               const std::int64_t threads = thread_count();
                               const std::int64_t warm = acts(100).first;
                               return std::pair(std::pair(warm, threads), acts(100'000));
                             }).get();
  CHECK(late.first - early.first < 50'000);
  CHECK(late.second <= early.second);
}
#endif

}  // namespace tandem::test
