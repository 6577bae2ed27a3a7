#include "support/walk.hpp"

namespace tandem::test {

TEST_CASE("Threads keep segments as long as the plan allows", "[rollout]") {
  Walk walk{.length = 1000};
  Ppo agent(walk.spec(), {.network = {.hidden = {4}}, .rollout_steps = 512, .epochs = 1});
  train(agent, [&] { return walk; }, {.steps = 512, .threads = 2});
  const RolloutBatch rollout = driver_of<detail::EpochDriver>(agent).batch();
  REQUIRE(rollout.segments.size() == 2);
  CHECK(rollout.segments.front().steps == 256);
}

TEST_CASE("The steps of a chunk that fails are counted if they are kept", "[rollout]") {
  Walk walk{.meddle = once_at(30, [](Step<>&) { throw Error("it broke"); })};
  Ppo agent(walk.spec(), {.network = {.hidden = {2}}});
  const ScratchFolder folder;
  check_throws<Error>(
      [&] {
        train(agent, [&] { return walk; },
              {.steps = 1000,
               .environments = 2,
               .threads = 2,
               .checkpoint = {.path = folder / "run"}});
      },
      "it broke");
  CHECK(agent.steps() >= 29);
  CHECK(agent.steps() == detail::core_of(agent).driver().waiting_steps());
}

TEST_CASE("sequence_steps is honoured on threads", "[rollout]") {
  Walk walk{.length = 1000};
  Ppo agent(walk.spec(), {.network = {.hidden = {4}, .recurrent = Recurrence{Cell::gru, 2}},
                          .rollout_steps = 400,
                          .epochs = 1,
                          .sequence_steps = 100});
  train(agent, [&] { return walk; }, {.steps = 400, .threads = 2});
  const RolloutBatch rollout = driver_of<detail::EpochDriver>(agent).batch();
  CHECK(rollout.segments.size() == 4);
  for (const RolloutSegment& sequence : rollout.segments) CHECK(sequence.steps == 100);
}

TEST_CASE("An interrupt stops threads within a step, and they resume to the same weights",
          "[rollout]") {
  const ScratchFolder folder;
  const auto run = [&](const Walk& walk, TrainOptions options) {
    Ppo agent(walk.spec(), {.network = {.hidden = {4}}, .rollout_steps = 400, .epochs = 1});
    options.steps = 800;
    options.threads = 2;
    return train(agent, [&] { return walk; }, options);
  };
  std::atomic<bool> interrupt = false;
  std::atomic<int> later_steps = 0;
  Walk walk{.meddle = [&, count = std::make_shared<std::atomic<int>>()](Step<>&) {
    later_steps += interrupt ? 1 : 0;
    if (++*count == 150) interrupt = true;
  }};
  CHECK(run(walk, {.checkpoint = {.path = folder / "run"}, .interrupt = &interrupt}).stopped);
  CHECK(later_steps <= 1);
  const TrainResult resumed = run({}, {.resume = folder / "run"});
  CHECK(resumed.steps == 800);
  CHECK(resumed.policy.weights() == run({}, {}).policy.weights());
}

}  // namespace tandem::test
