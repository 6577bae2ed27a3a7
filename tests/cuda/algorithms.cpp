// Algorithms on the device: one round against the CPU's, exact resume, and whole runs.

#include "cuda/device_checks.hpp"

namespace tandem::test {
namespace {

using Settings = std::vector<std::string>;

struct Case {
  const char* preset;
  Settings settings{};
  /// Enough for several rounds.
  std::int64_t steps = 480;
  /// A share of the update's own size. cuDNN's convolutions and cells may round to ten bits.
  double tolerance = 1e-3;

  Config on(const std::string& device, Settings more = {}) const {
    more.insert(more.begin(), settings.begin(), settings.end());
    more.insert(more.end(), {"backend=torch", "device=" + device});
    return Config::load(preset, more, registry());
  }
};

std::vector<Case> cases() {
  const Settings replay{"warmup_steps=200", "update_every=4", "updates_per_round=4",
                        "replay.capacity=1000"};
  const auto with_replay = [&](Settings more) {
    more.insert(more.begin(), replay.begin(), replay.end());
    return more;
  };
  const Settings images{"env=Catch-v0", "network.embedder=impala", "rollout_steps=256",
                        "epochs=2",     "batch_size=128",          "learning_rate=0.001"};
  return {
      {"dqn-cartpole", with_replay({"target_every=2", "dueling=true", "replay.prioritized={}"})},
      {"ddpg-pendulum", with_replay({"network.layer_norm=true"})},
      {"td3-pendulum", with_replay({R"(network.embedder={"layers": [16], "batch_norm": true})"})},
      {"sac-pendulum", replay},
      {"sac-pendulum", with_replay({"quantiles=5", "loss=huber"})},
      {"td7-pendulum", with_replay({"target_every=2"})},
      {"ppo-mixed", {"rollout_steps=256", "batch_size=128", "epochs=2"}, 1024},
      {"pqn-cartpole", {"rollout_steps=256"}, 1024},
      {"impala-pendulum", {}, 2048},
      {"es-cartpole", {}, 4096},
      {"ppo-memory", {"rollout_steps=256", "epochs=1"}, 1024, 3e-2},
      {"ppo-memory", {"rollout_steps=256", "epochs=1", "network.recurrent.type=gru"}, 1024, 3e-2},
      {"ppo-cartpole", images, 1024, 3e-2},
      {"dqn-catch", replay, 480, 3e-2}};
}

void play_until_due(Agent& agent, const Config& config) {
  const auto batch = config.environment_factory()(1);
  detail::StepStorage storage(agent.spec(), 1);
  const StepBuffers out = storage.buffers();
  for (std::uint64_t episode = 0; !agent.update_due();) {
    if (agent.open_streams() == 0) batch->reset(0, episode++, out);
    batch->step(detail::as_row(agent.act(out.observations.row(0), out.masks.row(0))), out);
    agent.observe({out.rewards[0], out.observations.row(0), out.terminated[0] != 0,
                   out.truncated[0] != 0, out.masks.row(0)});
  }
}

double gap(const Weights& one, const Weights& other) {
  double squares = 0;
  for (const auto& [name, data] : one) {
    for (std::size_t i = 0; i < data.values.size(); ++i)
      squares += std::pow(data.values[i] - other.at(name).values[i], 2);
  }
  return std::sqrt(squares);
}

/// The agents start from one checkpoint, which the CPU wrote, with a round of learning due. The
/// device's result comes back through a checkpoint too.
double error_of_round(const Case& given, const std::string& device) {
  const ScratchFolder folder;
  // With its usual epsilon, Adam blows the rounding of a gradient near 0 up to a whole step.
  const Settings adam{R"(optimizer={"type": "adam", "epsilon": 1e-3})"};
  const Config on_cpu = given.on("cpu", adam);
  Agent reference = on_cpu.make_agent();
  play_until_due(reference, on_cpu);
  const Weights before = reference.policy().weights();
  reference.save(folder / "agent");

  Agent there = given.on(device, adam).make_agent();
  there.load(folder / "agent");
  const bool alike = there.update() == reference.update();
  there.save(folder / "agent");
  Agent back = on_cpu.make_agent();
  back.load(folder / "agent");

  const Weights expected = reference.policy().weights();
  const Weights shipped = Policy::from_bytes(there.policy().to_bytes(), Torch()).weights();
  if (!alike || back.policy().weights() != shipped) return infinite;
  return gap(shipped, expected) / gap(before, expected);
}

/// Between a whole run and one that paused half-way.
double error_of_resume(const Case& given, const std::string& device) {
  const ScratchFolder folder;
  const std::int64_t steps = given.steps;
  const Config config = given.on(device, {detail::text("steps=", steps), "evaluation=null"});
  const auto run = [&](std::optional<std::int64_t> pause, const std::filesystem::path& from) {
    Agent agent = config.make_agent();
    TrainOptions options = config.train_options();
    if (pause) options.checkpoint.path = folder / "checkpoint";
    options.stop_after = pause;
    options.resume = from;
    return train(agent, config.environment_factory(), options).policy.weights();
  };
  const Weights whole = run({}, {});
  if (run(steps / 2, {}) == whole) return infinite;
  return gap(run({}, folder / "checkpoint"), whole);
}

/// How far a whole run's score is below the task's best.
double shortfall(const Case& given, const std::string& device, double best) {
  const Config config = given.on(device);
  Agent agent = config.make_agent();
  return best -
         train(agent, config.environment_factory(), config.train_options()).score->mean_return;
}

}  // namespace

void check_algorithms(DeviceChecks& checks) {
  const std::string& device = checks.device();
  for (const Case& given : cases()) {
    checks.at_most(given.tolerance,
                   detail::text(given.preset, ": a round differs from the CPU's by"),
                   [&] { return error_of_round(given, device); });
    checks.at_most(0, detail::text(given.preset, ": a resumed run differs by"),
                   [&] { return error_of_resume(given, device); });
  }
  checks.at_most(0.05, "dqn-catch ends below 1 by",
                 [&] { return shortfall({"dqn-catch"}, device, 1); });
  checks.at_most(25, "ppo-cartpole, on two threads in bfloat16, ends below 500 by", [&] {
    return shortfall({"ppo-cartpole", {"threads=2", "precision=bfloat16", "steps=40000"}}, device,
                     500);
  });
}

}  // namespace tandem::test
