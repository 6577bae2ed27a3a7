#include "support/walk.hpp"

namespace tandem::test {
namespace {

void break_reading(Step<>& step) { step.observation[0] = not_a_number; }

/// Its first observation is not a number for one seed in four.
struct BadStarts : Walk {
  std::vector<float> reset(std::uint64_t seed) {
    std::vector<float> seen = Walk::reset(seed);
    if (seed % 4 == 0) seen[1] = infinite;
    return seen;
  }
};

struct BrittleSaves : Walk {
  bool fails_to_save = false;
  std::vector<std::byte> save_state() const {
    if (fails_to_save) throw std::runtime_error("no room");
    return Walk::save_state();
  }
  static void load_state(std::span<const std::byte> /*state*/) {
    throw std::runtime_error("too old");
  }
};

}  // namespace

TEST_CASE("A bad value's message has the copy, the seed, the step and the field", "[run]") {
  struct Seeded : Walk {
    std::vector<std::uint64_t>* seeds = nullptr;
    std::vector<float> reset(std::uint64_t seed) { return Walk::reset(seeds->emplace_back(seed)); }
  };
  std::vector<std::uint64_t> seeds;
  Seeded walk{{.meddle = once_at(3 * 13 + 2, break_reading)}, &seeds};
  Ppo agent(walk.spec());
  std::string message;
  try {
    train(agent, [&] { return walk; }, {.steps = 100, .environments = 3});
  } catch (const InputError& error) {
    message = error.what();
  }
  CHECK(message.starts_with("observation 'x'[0] is nan"));
  CHECK(message.find(detail::text(
            "at step 4 of an episode of training, in copy 1 of the environment, with the seed ",
            seeds.at(4))) != std::string::npos);
  CHECK(message.ends_with("set max_bad_episodes"));
}

TEST_CASE("Bad episodes are cut off and counted, with every algorithm and way of running",
          "[run]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    for (const std::int64_t threads : {1, 2}) {
      INFO(algorithm.name << " on " << threads);
      const auto reading = once_at(23, break_reading);
      const auto reward = once_at(57, [](Step<>& step) { step.reward = infinite; });
      Walk walk{.actions = algorithm.action(), .meddle = [&](Step<>& step) {
                  reading(step);
                  reward(step);
                }};
      Agent agent = algorithm.config().make_agent(walk.spec());
      const Warnings warnings(agent);
      std::optional<double> counted;
      const TrainResult result = train(
          agent, [&] { return walk; },
          {.steps = 300,
           .environments = 2,
           .threads = threads,
           .on_metrics =
               [&](const MetricsEvent& row) { counted = row.metrics.find("rollout/bad_episodes"); },
           .max_bad_episodes = 2});
      CHECK((result.updates > 0 && all_finite(result.policy.weights()) && !result.stopped));
      CHECK(counted == 2);
      CHECK(warnings.count("It is cut off") == 2);
    }
  }
}

TEST_CASE("The count of bad episodes covers resets and evaluation, and survives a resume",
          "[run]") {
  const ScratchFolder folder;
  const auto run = [&](TrainOptions options) {
    BadStarts walk;
    Ppo agent(walk.spec(), {.network = {.hidden = {4}}, .rollout_steps = 64, .epochs = 1});
    double counted = 0;
    options.steps = 400;
    options.evaluation = EvaluationSchedule{.every = 100, .episodes = 8, .final_episodes = 0};
    options.on_progress = [&](const Progress& now) {
      counted = now.metrics.find("rollout/bad_episodes").value_or(0);
    };
    train(agent, [&] { return walk; }, options);
    return static_cast<std::int64_t>(counted);
  };
  const std::int64_t all = run({.max_bad_episodes = 100});
  CHECK(all > 10);
  run({.checkpoint = {.path = folder / "run"}, .stop_after = 250, .max_bad_episodes = 100});
  CHECK(run({.resume = folder / "run", .max_bad_episodes = all}) == all);
  CHECK_REFUSED("more than max_bad_episodes",
                run({.resume = folder / "run", .max_bad_episodes = all - 1}));
}

TEST_CASE("A simulator that only gives bad values ends the run", "[run]") {
  Walk walk{.meddle = break_reading};
  Ppo agent(walk.spec());
  CHECK_REFUSED("max_bad_episodes, which is 5",
                train(agent, walk, {.steps = 100, .max_bad_episodes = 5}));
}

TEST_CASE("Breaking the simulator does not improve an evaluation", "[run]") {
  const auto broken = [] {
    return Walk{.meddle = [glitch = once_at(12, break_reading)](Step<>& step) {
      step.reward = -1;
      glitch(step);
    }};
  };
  const Policy policy = Ppo(Walk().spec()).policy();
  CHECK_REFUSED("at step 2 of an episode of evaluation",
                evaluate(policy, broken(), {.episodes = 3}));
  const Evaluation result = evaluate(policy, broken(), {.episodes = 3, .max_bad_episodes = 1});
  CHECK(result.returns == std::vector<double>{-10, -10, -10});
  CHECK(result.cut_off == 1);
}

TEST_CASE("An environment that fails to save or to load costs only its episodes", "[run]") {
  for (const bool fails_to_save : {false, true}) {
    const ScratchFolder folder;
    BrittleSaves walk{{}, fails_to_save};
    const auto run = [&](const TrainOptions& options) {
      Dqn agent(walk.spec(), {.batch_size = 4, .warmup_steps = 10});
      const Warnings warnings(agent);
      train(agent, [&] { return walk; }, options);
      return std::pair(agent.updates(), warnings.count(fails_to_save ? "no room" : "too old"));
    };
    CHECK(run({.steps = 45, .checkpoint = {.path = folder / "run"}}) ==
          std::pair<std::int64_t, int>(35, fails_to_save ? 1 : 0));
    CHECK(run({.steps = 60, .resume = folder / "run"}) ==
          std::pair<std::int64_t, int>(50, fails_to_save ? 0 : 1));
  }
}

}  // namespace tandem::test
