#include <algorithm>
#include <array>

#include "command/jobs/jobs.hpp"
#include "command/progress.hpp"
#include "io/json.hpp"
#include "math/peak.hpp"
#include "platform/system.hpp"

namespace tandem::detail {
namespace {

struct Workload {
  std::string_view preset;
  /// In its matrix products, forward and backward.
  double gigaflops;
};

// The largest in memory comes last, since all that can be measured is the most held so far.
constexpr std::array workloads{Workload{"bench-ddpg", 86}, Workload{"bench-td3", 99},
                               Workload{"bench-sac", 139}, Workload{"bench-ppo", 37},
                               Workload{"bench-dqn", 841}};

struct Timing {
  Workload workload;
  Config config;
  double seconds = infinity;
  std::int64_t steps = 0;
  double megabytes = 0;

  double share_of(double peak) const { return workload.gigaflops / seconds / peak; }
  double steps_per_second() const { return static_cast<double>(steps) / seconds; }

  void run() {
    Agent agent = config.make_agent();
    TrainOptions options = config.train_options();
    options.evaluation.reset();
    const TrainResult result = tandem::train(agent, config.environment_factory(), options);
    seconds = std::min(seconds, result.train_seconds);
    steps = result.steps;
    if (megabytes == 0) megabytes = most_memory_held() / 1e6;
  }
};

std::vector<Timing> chosen(const Arguments& arguments, const Registry& registry) {
  std::vector<std::string> names;
  std::vector<Timing> timings;
  for (const Workload& workload : workloads) {
    const std::string& name = names.emplace_back(workload.preset);
    if (arguments.workloads.empty() || std::ranges::count(arguments.workloads, name) > 0)
      timings.push_back({workload, load_config(name, arguments.overrides, registry)});
  }
  for (const std::string& name : arguments.workloads) {
    if (std::ranges::count(names, name) == 0) refuse(unknown_name("workload", name, names));
  }
  return timings;
}

void print_json(const std::vector<Timing>& timings, double peak) {
  const Config& config = timings.front().config;
  Json rows = Json::array();
  for (const Timing& timing : timings) {
    rows.push_back({{"name", timing.workload.preset},
                    {"gflop", timing.workload.gigaflops},
                    {"seconds", timing.seconds},
                    {"share_of_peak", timing.share_of(peak)},
                    {"steps_per_second", timing.steps_per_second()},
                    {"memory_mb", timing.megabytes}});
  }
  print(dump_json({{"peak_gflops", peak},
                   {"backend", config.backend()},
                   {"device", config.device()},
                   {"kernels", name_of(kernels().set)},
                   {"threads", config.train_options().threads},
                   {"workloads", rows}}));
}

void print_table(const std::vector<Timing>& timings, double peak) {
  const auto row = [](const std::array<std::string, 5>& cells) {
    std::string line = cells[0];
    for (std::size_t i = 1; i < cells.size(); ++i) {
      line.resize(
          std::max(line.size() + 1, 6 + 15 * i - std::min<std::size_t>(cells[i].size(), 15)), ' ');
      line += cells[i];
    }
    print(line);
  };
  print(text("One core's peak is ", fixed(peak, 1), " GFLOP/s with the ", name_of(kernels().set),
             " kernels."));
  row({"workload", "time", "share of peak", "steps/s", "memory"});
  for (const Timing& timing : timings) {
    row({std::string(timing.workload.preset), fixed(timing.seconds, 3) + " s",
         fixed(100 * timing.share_of(peak), 0) + "%", fixed(timing.steps_per_second(), 0),
         fixed(timing.megabytes, 1) + " MB"});
  }
}

}  // namespace

void bench_job(const Arguments& arguments, const Registry& registry) {
  std::int64_t repeats = arguments.repeats;
  FieldVisitor().add("--repeats", repeats, {}, Range::at_least(1));
  std::vector<Timing> timings = chosen(arguments, registry);
  pass_on_threads(timings.front().config, registry);
  double peak = 0;
  for (std::int64_t round = 1; round <= repeats; ++round) {
    arguments.log.info(text("Round ", round, " of ", repeats));
    for (Timing& timing : timings) {
      timing.run();
      peak = std::max(peak, measure_peak());
    }
  }
  (arguments.json ? print_json : print_table)(timings, peak);
}

}  // namespace tandem::detail
