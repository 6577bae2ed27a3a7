// With no argument: what writing metrics adds to a run.
// With an environment's id: for each count of steps on standard input, the steps a second that
// eight copies of it deliver through the Gymnasium adapter. bridge.py compares that with a bare
// loop.

#include <cstdio>
#include <filesystem>
#include <iostream>
#include <random>

#include "tandem/tandem.hpp"
#include "timing.hpp"

namespace {

using namespace tandem;
using benchmark::BestTime;

void time_bridge(const char* id) {
  constexpr Index copies = 8;
  const auto batch = gym_environment(id)(copies);
  const Field action = batch->spec().action.fields().front();
  detail::StepStorage storage(batch->spec(), copies);
  const StepBuffers out = storage.buffers();
  Matrix actions(copies, action.size());
  Random random;
  for (Index i = 0; i < copies; ++i) batch->reset(i, random.bits(), out);
  const auto step = [&](std::int64_t /*round*/) {
    for (float& value : actions.flat())
      value = static_cast<float>(action.kind == Kind::real
                                     ? random.uniform(-1, 1)
                                     : static_cast<double>(random.below(action.choices(0))));
    batch->step(actions, out);
    for (Index i = 0; i < copies; ++i) {
      if (out.terminated[i] != 0 || out.truncated[i] != 0) batch->reset(i, random.bits(), out);
    }
  };
  for (Index steps = 0; std::cin >> steps;) {
    BestTime time;
    time.run(steps / copies, step);
    std::cout << copies / time.seconds << '\n' << std::flush;
  }
}

/// Two runs differ by more than the cost, so the run's own rows are also written again by
/// themselves.
double logging_share(const char* preset, const std::filesystem::path& folder) {
  const Config config = Config::load(preset);
  std::vector<std::pair<std::int64_t, Metrics>> rows;
  const auto run = [&](const std::filesystem::path& metrics) {
    Agent agent = config.make_agent();
    TrainOptions options = config.train_options();
    options.metrics.folder = metrics;
    if (rows.empty())
      options.on_metrics = [&](const MetricsEvent& event) {
        rows.emplace_back(event.steps, event.metrics);
      };
    train(agent, config.environment_factory(), options);
  };
  BestTime without;
  BestTime with;
  BestTime alone;
  for (int round = 0; round < 7; ++round) {
    without.run(1, [&](std::int64_t /*call*/) { run({}); });
    with.run(1, [&](std::int64_t /*call*/) { run(folder / "run"); });
    alone.run(1, [&](std::int64_t /*call*/) {
      MetricsWriter writer(folder / "alone");
      for (const auto& [steps, metrics] : rows) writer.write(steps, metrics);
      writer.sync();
    });
    std::filesystem::remove_all(folder);
  }
  std::printf(
      "%s: %.3f s without metrics and %.3f s with. Its %zu rows alone take %.1f ms, or %.2f%%.\n",
      preset, without.seconds, with.seconds, rows.size(), 1e3 * alone.seconds,
      100 * alone.seconds / with.seconds);
  return alone.seconds / with.seconds;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2) {
    time_bridge(argv[1]);
    return 0;
  }
  const auto folder = std::filesystem::temp_directory_path() /
                      detail::text("tandem-metrics-", std::random_device()());
  double most = 0;
  for (const char* preset : {"bench-ppo", "bench-ddpg", "ppo-cartpole"})
    most = std::max(most, logging_share(preset, folder));
  return most < 0.02 ? 0 : 1;
}
