// tandem_device_tests DEVICE [bench]
// Compares each algorithm on a device with the CPU, and learns from images there. Without that
// device its status is 77, for skipped. It uses no test library, so that it builds against any
// LibTorch.

#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <random>

#include "tandem/config/detail/torch_agents.hpp"
#include "tandem/tandem.hpp"

namespace {

using namespace tandem;
using Settings = std::vector<std::string>;

struct Case {
  const char* preset;
  Settings settings{};
  /// A share of the update's own size. cuDNN's convolutions and cells may round to ten bits.
  double tolerance = 1e-3;
};

std::vector<Case> cases() {
  const Settings replay{"warmup_steps=200", "update_every=1", "updates_per_round=4",
                        "replay.capacity=1000"};
  const auto with_replay = [&](Settings more) {
    more.insert(more.begin(), replay.begin(), replay.end());
    return more;
  };
  return {
      {"dqn-cartpole", with_replay({"target_every=2", "dueling=true", "replay.prioritized={}"})},
      {"ddpg-pendulum", with_replay({"network.layer_norm=true"})},
      {"td3-pendulum", with_replay({R"(network.embedder={"layers": [16], "batch_norm": true})"})},
      {"sac-pendulum", replay},
      {"ppo-mixed", {"rollout_steps=256", "batch_size=128", "epochs=2"}},
      {"impala-pendulum"},
      {"es-cartpole"},
      {"ppo-memory", {"rollout_steps=256", "epochs=1"}, 3e-2},
      {"ppo-memory", {"rollout_steps=256", "epochs=1", "network.recurrent.type=gru"}, 3e-2},
      {"dqn-catch", replay, 3e-2}};
}

class DeviceTests {
 public:
  explicit DeviceTests(std::string device) : device_(std::move(device)) {
    add_backend<Torch>(registry_);
  }
  DeviceTests(const DeviceTests&) = delete;
  DeviceTests& operator=(const DeviceTests&) = delete;
  ~DeviceTests() {
    std::error_code ignored;
    std::filesystem::remove(file_, ignored);
  }

  /// The agents start from one checkpoint, which the CPU wrote, with a round of learning due. The
  /// device's result comes back through a checkpoint too.
  bool updates_agree(const Case& given) {
    Settings settings = given.settings;
    // With its usual epsilon, Adam blows the rounding of a gradient near 0 up to a whole step.
    settings.emplace_back(R"(optimizer={"type": "adam", "epsilon": 1e-3})");
    const Config on_cpu = config(given.preset, settings, "cpu");
    Agent reference = on_cpu.make_agent();
    play_until_due(reference, on_cpu);
    const Weights before = reference.policy().weights();
    reference.save(file_);

    Agent there = config(given.preset, settings, device_).make_agent();
    there.load(file_);
    const bool alike = there.update() == reference.update();
    there.save(file_);
    Agent back = on_cpu.make_agent();
    back.load(file_);

    const Weights expected = reference.policy().weights();
    const Weights shipped = Policy::from_bytes(there.policy().to_bytes(), Torch()).weights();
    const double error = gap(shipped, expected) / gap(before, expected);
    return report(alike && error < given.tolerance && back.policy().weights() == shipped,
                  detail::text(given.preset, ": the update differs by ", error, " of its size"));
  }

  bool learns(const char* preset, double bar) {
    const Config whole = config(preset, {}, device_);
    Agent agent = whole.make_agent();
    const double score =
        train(agent, whole.environment_factory(), whole.train_options()).score->mean_return;
    return report(score >= bar, detail::text(preset, ": mean return ", score));
  }

  void time(const char* preset, const Settings& settings) {
    std::printf("%s %s:", preset, detail::text(settings).c_str());
    for (const std::string& device : {std::string("cpu"), device_}) {
      const Config whole = config(preset, settings, device);
      TrainOptions options = whole.train_options();
      options.evaluation.reset();
      double best = detail::infinity;
      for (int round = 0; round < 2; ++round) {
        Agent agent = whole.make_agent();
        best = std::min(best, train(agent, whole.environment_factory(), options).train_seconds);
      }
      std::printf(" %.2f s on %s", best, device.c_str());
    }
    std::printf("\n");
  }

 private:
  Config config(const char* preset, Settings settings, const std::string& device) const {
    settings.insert(settings.end(), {"backend=torch", "device=" + device});
    return Config::load(preset, settings, registry_);
  }

  static void play_until_due(Agent& agent, const Config& config) {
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

  static double gap(const Weights& one, const Weights& other) {
    double squares = 0;
    for (const auto& [name, data] : one) {
      for (std::size_t i = 0; i < data.values.size(); ++i)
        squares += std::pow(data.values[i] - other.at(name).values[i], 2);
    }
    return std::sqrt(squares);
  }

  static bool report(bool passed, const std::string& what) {
    std::printf("%s %s\n", passed ? "passed" : "FAILED", what.c_str());
    return passed;
  }

  std::string device_;
  Registry registry_;
  std::filesystem::path file_ = std::filesystem::temp_directory_path() /
                                detail::text("tandem-device-", std::random_device()());
};

}  // namespace

int main(int argc, char** argv) {
  const std::string device = argc > 1 ? argv[1] : "cuda";
  try {
    const Torch backend(device);
  } catch (const InputError& error) {
    std::printf("SKIPPED: %s\n", error.what());
    return 77;
  }
  DeviceTests tests(device);
  if (argc > 2) {
    tests.time("bench-td3", {"steps=1100"});
    tests.time("bench-td3", {"steps=300", "network.hidden=[1024,1024]", "batch_size=1024"});
    tests.time("bench-ppo", {"steps=40960"});
    tests.time("dqn-catch", {"steps=2000", "network.embedder=medium"});
    return 0;
  }
  bool passed = true;
  for (const Case& given : cases()) passed = tests.updates_agree(given) && passed;
  return tests.learns("dqn-catch", 0.95) && passed ? 0 : 1;
}
