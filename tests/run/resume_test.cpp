#include <atomic>
#include <thread>

#include "support/checkpoints.hpp"

namespace tandem::test {
namespace {

namespace fs = std::filesystem;

/// A simulator that cannot be saved, and that may break down.
struct Fragile {
  Pendulum task{};
  std::atomic<int>* steps_left = nullptr;

  static EnvironmentSpec spec() { return Pendulum::spec(); }
  auto reset(std::uint64_t seed) { return task.reset(seed); }
  auto step(const Action& action) {
    if (steps_left != nullptr && --*steps_left == 0) throw std::domain_error("the rod broke");
    return task.step(action);
  }
};

Ddpg<> small_ddpg(double learning_rate = 1e-3) {
  return Ddpg(Pendulum::spec(), {.learning_rate = learning_rate,
                                 .network = {.hidden = {4}},
                                 .optimizer = Sgd{},
                                 .batch_size = 4,
                                 .warmup_steps = 50});
}

std::int64_t saved_steps(const fs::path& path) {
  return std::stoll(
      detail::TensorFile(detail::ByteSource(path), detail::checkpoint_format).metadata("steps"));
}

}  // namespace

TEMPLATE_TEST_CASE("A run that pauses at any step ends with the same checkpoint", "[run]",
                   EVERY_BACKEND) {
  for (const int environments : {1, 3}) {
    for (const Config& config :
         stateful_configs<TestType>({detail::text("environments=", environments)})) {
      INFO(config.algorithm() << " on " << environments << " of " << config.env());
      const ScratchFolder folder;
      const TrainResult whole = train_saving(config, folder / "whole", [](TrainOptions&) {});
      REQUIRE(whole.updates > 0);
      for (const Index step : {0, 1, 17, 32, 33, 60, 103, 170, 239, 240}) {
        const TrainResult part = train_saving(config, folder / "parts", [&](TrainOptions& options) {
          options.stop_after = step;
          if (step > 0) options.resume = folder / "parts";
        });
        CHECK(part.steps == (step + environments - 1) / environments * environments);
        if (step < 240) continue;
        CHECK(part.policy.weights() == whole.policy.weights());
        CHECK(std::tuple(part.updates, part.episodes, part.stopped) ==
              std::tuple(whole.updates, whole.episodes, false));
      }
      CHECK(differences(tensors_of(folder / "parts"), tensors_of(folder / "whole")).empty());
    }
  }
}

TEST_CASE("An interrupt pauses a run within a round, and changes nothing", "[run]") {
  for (const Config& config : stateful_configs<Dense>()) {
    INFO(config.algorithm());
    const ScratchFolder folder;
    train_saving(config, folder / "whole",
                 [](TrainOptions& options) { options.checkpoint.every = 50; });
    int runs = 0;
    for (bool stopped = true; stopped; ++runs) {
      std::atomic<bool> interrupt = false;
      stopped = train_saving(config, folder / "parts", [&](TrainOptions& options) {
                  if (runs > 0) options.resume = folder / "parts";
                  options.interrupt = &interrupt;
                  options.on_step = [&](const StepEvent& event) {
                    interrupt = event.steps % 32 == 0 || event.steps == 240;
                  };
                }).stopped;
    }
    CHECK(runs >= 8);

    CHECK(differences(tensors_of(folder / "parts"), tensors_of(folder / "whole")).empty());
  }
}

TEST_CASE("Runs on several threads resume, also on another number of them", "[run]") {
  for (const Config& config : stateful_configs<Dense>({"environments=4"})) {
    INFO(config.algorithm());
    const ScratchFolder folder;
    std::int64_t steps = 0;
    for (const auto& [threads, total] : {std::pair(3, 200), {3, 400}, {1, 600}, {2, 800}}) {
      Agent agent = config.make_agent();
      std::string warnings;
      agent.set_log([&](LogLevel level, std::string_view line) {
        // IMPALA's policy_lag has no effect on threads, which draws a warning of its own.
        warnings += level == LogLevel::warning && !line.starts_with("policy_lag") ? line : "";
      });
      const auto at_start = [&](const Progress& progress) { CHECK(progress.steps == steps); };
      steps = train(agent, config.environment_factory(),
                    {.steps = total,
                     .environments = 4,
                     .threads = threads,
                     .checkpoint = {.path = folder / "run", .every = 70},
                     .resume = steps > 0 ? folder / "run" : "",
                     .on_start = at_start})
                  .steps;
      CHECK(steps >= total);
      CHECK(saved_steps(folder / "run") == steps);
      const bool rearranged =
          total > 400 && (config.algorithm() == "ppo" || config.algorithm() == "pqn" ||
                          config.algorithm() == "impala");
      CHECK(warnings.empty() != rearranged);
    }
  }
}

TEST_CASE("Where an environment cannot be saved, its episode ends as truncated and the log says so",
          "[run]") {
  const ScratchFolder folder;
  Fragile simulator;
  Ddpg first = small_ddpg();
  train(first, simulator, {.steps = 20, .checkpoint = {folder / "run"}});
  Ddpg agent = small_ddpg();
  std::string log;
  agent.set_log([&](LogLevel, std::string_view line) { log += line; });
  std::int64_t ended_at = 0;
  train(agent, simulator,
        {.steps = 225, .resume = folder / "run", .on_episode = [&](const EpisodeEvent& event) {
           ended_at = event.steps;
         }});
  CHECK(log.find("open episodes (1) end as truncated") != std::string::npos);
  CHECK(ended_at == 220);
  Random random;
  detail::Replay& replay = driver_of<detail::ReplayDriver>(agent).replay();
  CHECK(replay.size() == 225);
  const Transitions batch = replay.sample(3000, random);
  for (Index row = 0; row < 3000; ++row) {
    // No step joins two episodes, in which case the speed would jump, and none is terminal.
    REQUIRE(std::abs(batch.next_observations(row, 2) - batch.observations(row, 2)) < 1.06);
    REQUIRE(batch.discounts[row] > 0);
  }
}

TEST_CASE("An environment that throws leaves a checkpoint, and its error passes on", "[run]") {
  for (const int samplers : {0, 1}) {
    const ScratchFolder folder;
    std::atomic<int> steps_left = 100;
    const auto make = [&] { return Fragile{.steps_left = &steps_left}; };
    TrainOptions options{.steps = 200,
                         .threads = 1 + samplers,
                         .samplers = samplers,
                         .checkpoint = {folder / "run"}};
    Ddpg agent = small_ddpg();
    check_throws<std::domain_error>([&] { train(agent, make, options); }, "the rod broke");
    CHECK(saved_steps(folder / "run") == agent.steps());
    CHECK(agent.steps() >= 97);
    options.resume = folder / "run";
    Ddpg again = small_ddpg();
    CHECK(train(again, make, options).updates == 150);
  }
}

TEST_CASE("A stalled sampler does not hold up a checkpoint for long", "[run]") {
  struct Stalling {
    Pendulum task;
    std::atomic<int>* state;
    static EnvironmentSpec spec() { return Pendulum::spec(); }
    auto reset(std::uint64_t seed) { return task.reset(seed); }
    auto step(const Action& action) {
      if (int first = 0; state->compare_exchange_strong(first, 1)) state->wait(1);
      return task.step(action);
    }
  };
  const ScratchFolder folder;
  std::atomic<int> state = 0;
  const auto make = [&] { return Stalling{{}, &state}; };
  TrainOptions options{.steps = 20, .threads = 3, .samplers = 2, .checkpoint = {folder / "run"}};
  options.on_checkpoint = [&](const CheckpointEvent& event) {
    if (event.steps == 0) return;
    state = 2;
    state.notify_all();
  };
  Ddpg agent = small_ddpg();
  train(agent, make, options);
  options.resume = folder / "run";
  options.steps = 60;
  Ddpg again = small_ddpg();
  CHECK(train(again, make, options).updates == 10);
}

TEST_CASE("A run that diverges keeps its last good checkpoint", "[run]") {
  const ScratchFolder folder;
  Pendulum task;
  Ddpg agent = small_ddpg(1e9);
  TrainOptions options{.steps = 100, .checkpoint = {.path = folder / "run.bin", .every = 40}};
  check_throws<DivergenceError>([&] { train(agent, task, options); }, "not finite");
  CHECK(saved_steps(folder / "run.bin") == 40);
  CHECK(saved_steps(folder / "run.diverged.bin") == agent.steps());
  options.resume = folder / "run.bin";
  Ddpg calmer = small_ddpg();
  CHECK(train(calmer, task, options).steps == 100);
}

TEST_CASE("A run never overwrites another, and saves when it is told to", "[run]") {
  const ScratchFolder folder;
  Pendulum task;
  Ddpg agent = small_ddpg();
  Ddpg rival = small_ddpg();
  std::ofstream(folder / "run.123.tmp") << "half";
  std::vector<std::int64_t> saves;
  const auto note = [&](const CheckpointEvent& event) {
    saves.push_back(event.steps);
    CHECK_REFUSED(
        "another run is training",
        train(rival, task, {.steps = 1, .checkpoint = {event.path}, .resume = event.path}));
  };
  train(agent, task,
        {.steps = 25, .checkpoint = {.path = folder / "run", .every = 10}, .on_checkpoint = note});
  CHECK(saves == std::vector<std::int64_t>{0, 10, 20, 25});
  CHECK(std::distance(fs::directory_iterator(folder / ""), {}) == 1);
  saves.clear();
  const auto slowly = [](const StepEvent&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  };
  const auto until_saved = [&](const Progress&) {
    return saves.empty() ? Flow::proceed : Flow::stop;
  };
  CHECK(train(agent, task,
              {.steps = 10'000,
               .checkpoint = {.path = folder / "run", .seconds = 0.01},
               .resume = folder / "run",
               .progress_seconds = 0,
               .on_step = slowly,
               .on_progress = until_saved,
               .on_checkpoint = note})
            .stopped);

  CHECK_REFUSED("exists already", train(rival, task, {.steps = 1, .checkpoint = {folder / "run"}}));
  Ddpg stranger = small_ddpg();
  train(stranger, task, {.steps = 1});
  CHECK_REFUSED("exists already",
                train(stranger, task, {.steps = 1, .checkpoint = {folder / "run"}}));
  CHECK(train(agent, task, {.steps = 1, .checkpoint = {folder / "run"}}).steps == 1);
  CHECK_REFUSED("needs a checkpoint.path",
                train(rival, task, {.steps = 1, .checkpoint = {.every = 5}}));
  CHECK_REFUSED("No such file",
                train(rival, task, {.steps = 1, .checkpoint = {folder / "missing/run"}}));
  agent.save(folder / "agent");
  CHECK_REFUSED("an agent but no run",
                train(rival, task, {.steps = 1, .resume = folder / "agent"}));
  CHECK(rival.steps() == 0);
  rival.load(folder / "run");
  CHECK(std::pair(rival.steps(), rival.open_streams()) ==
        std::pair(agent.steps(), std::int64_t{0}));
}

}  // namespace tandem::test
