#include "support/walk.hpp"

namespace tandem::test {
namespace {

Walk paying(double offset) {
  return {.meddle = [=](Step<>& step) { step.reward += offset; }};
}

}  // namespace

TEST_CASE("Scores from before a change of the task are not compared with later ones", "[run]") {
  const ScratchFolder folder;
  const auto run = [&](Walk walk, TrainOptions options) {
    Ppo agent(walk.spec(),
              {.learning_rate = 0.01, .network = {.hidden = {8}}, .rollout_steps = 100});
    options.evaluation = EvaluationSchedule{.every = 500, .episodes = 5, .final_episodes = 0};
    return train(agent, walk, options);
  };
  const TrainResult first =
      run(paying(100), {.steps = 1000, .checkpoint = {.path = folder / "run"}});
  // The sensor now points the other way, and every score is far lower.
  const Walk mirrored{.meddle = [](Step<>& step) { step.observation[0] *= -1; }};
  const TrainResult second = run(mirrored, {.steps = 6000, .resume = folder / "run"});
  CHECK(evaluate(second.policy, Walk(mirrored)).mean_return >
        evaluate(first.policy, Walk(mirrored)).mean_return + 2);
}

TEST_CASE("The policy that a run starts from competes at step 0", "[run]") {
  Walk walk;
  Ppo teacher(walk.spec(),
              {.learning_rate = 0.01, .network = {.hidden = {8}}, .rollout_steps = 100});
  const Policy good = train(teacher, walk, {.steps = 2000}).policy;

  // Training is rewarded for the opposite, so every update does harm.
  int made = 0;
  const auto factory = [&] {
    return made++ > 0 ? Walk() : Walk{.meddle = [](Step<>& step) { step.reward *= -1; }};
  };
  const ScratchFolder folder;
  Ppo agent(walk.spec(), {.learning_rate = 0.1, .network = {.hidden = {8}}, .rollout_steps = 100});
  agent.start_from(good);
  std::vector<std::int64_t> evaluated;
  const TrainResult result = train(
      agent, factory,
      {.steps = 2000,
       .evaluation = EvaluationSchedule{.every = 1000, .final_episodes = 0},
       .metrics = {.folder = folder / "run"},
       .on_evaluation = [&](const EvaluationEvent& event) { evaluated.push_back(event.steps); }});
  CHECK(evaluated == std::vector<std::int64_t>{0, 1000, 2000});
  CHECK(result.policy.weights() == good.weights());
  CHECK(contents(folder / "run/metrics.csv").find("\n0,") != std::string::npos);
}

TEST_CASE("Evaluating a task that never ends costs a few times the run", "[run]") {
  const auto steps_with = [](EvaluationSchedule schedule) {
    std::int64_t steps = 0;
    Walk walk{.length = -1, .meddle = [&](Step<>&) { ++steps; }};
    Ppo agent(walk.spec(), {.network = {.hidden = {2}}, .epochs = 1});
    const Warnings warnings(agent);
    train(agent, [&] { return walk; }, {.steps = 20'000, .evaluation = schedule});
    CHECK(warnings.count("evaluation.episode_limit") == 1);
    return steps - 20'000;
  };
  // One episode as long as the run and 20 evaluations of 3 short ones. Then the score: one long
  // episode, and 20 short ones.
  CHECK(steps_with({}) == 20'000 + 20 * 3 * 1000 + 100'000 + 20 * 1000);
  CHECK(steps_with({.every = 0, .final_episodes = 30, .episode_limit = 2000}) == 60'000);
}

TEST_CASE("The final score has whole episodes, although they were too long to choose by", "[run]") {
  Walk walk{.length = 12'000, .meddle = [](Step<>& step) { step.reward = 1; }};
  Ppo agent(walk.spec(), {.network = {.hidden = {2}}, .epochs = 1});
  const TrainResult result =
      train(agent, [&] { return walk; },
            {.steps = 4096, .evaluation = {{.every = 2048, .final_episodes = 2}}});
  CHECK(result.score.value().mean_return == 12'000);
}

TEST_CASE("An interrupt in the middle of a round leaves the last whole round's policy", "[run]") {
  for (const char* name : {"ppo", "dqn"}) {
    INFO(name);
    const SmallAlgorithm algorithm = small_algorithm(name);
    Walk walk{.actions = algorithm.action()};
    const Config config = algorithm.config(
        algorithm.continuous ? std::vector<std::string>()
                             : std::vector<std::string>{"update_every=32", "updates_per_round=8"});
    Agent agent = config.make_agent(walk.spec());
    Weights whole;
    std::atomic<bool> interrupt = false;
    train(agent, walk,
          {.steps = 100,
           .interrupt = &interrupt,
           .on_step = [&](const StepEvent& event) { interrupt = event.steps == 64; },
           .on_update = [&](const UpdateEvent&) { whole = agent.policy().weights(); }});
    // An interrupted call of update does one slice, and PPO's first two change no weight.
    const std::int64_t before = agent.updates();
    while (agent.updates() == before) detail::core_of(agent).update({}, &interrupt);
    REQUIRE(agent.update_due());
    CHECK(agent.policy().weights() == whole);
    agent.update();
    CHECK(agent.policy().weights() != whole);
  }
}

}  // namespace tandem::test
