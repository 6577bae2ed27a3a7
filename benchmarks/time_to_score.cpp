// Training time until a preset first reaches its bar, evaluation left out. Prints a Markdown table.
//
//     benchmark_time_to_score [FIRST SEED]

#include <cstdio>
#include <tandem/tandem.hpp>

namespace {

using namespace tandem;

struct Goal {
  const char* preset;
  double bar;
  /// Steps between two looks at the score.
  std::int64_t every;
};

/// Every evaluation plays the full 200 episodes. Infinite if none reaches the bar.
double seconds_to(const Goal& goal, std::int64_t seed) {
  const Config config = Config::load(goal.preset, {detail::text("seed=", seed)});
  Agent agent = config.make_agent();
  TrainOptions options = config.train_options();
  options.evaluation =
      tandem::EvaluationSchedule{.every = goal.every, .episodes = 200, .final_episodes = 0};
  bool reached = false;
  options.on_evaluation = [&](const EvaluationEvent& event) {
    reached = event.result.mean_return >= goal.bar;
    return reached ? Flow::stop : Flow::proceed;
  };
  const double seconds = train(agent, config.environment_factory(), options).train_seconds;
  return reached ? seconds : detail::infinity;
}

}  // namespace

int main(int argc, char** argv) {
  const std::int64_t first = argc > 1 ? std::stoll(argv[1]) : 401;
  std::printf("| Preset | Bar | Median | Least | Most |\n|---|---|---|---|---|\n");
  for (const Goal& goal : {Goal{"ppo-cartpole", 475, 1024}, Goal{"ppo-pendulum", -200, 4096},
                           Goal{"dqn-cartpole", 475, 1024}, Goal{"sac-pendulum", -175, 500}}) {
    std::array<double, 10> times{};
    for (std::size_t i = 0; i < times.size(); ++i)
      times[i] = seconds_to(goal, first + static_cast<std::int64_t>(i));
    std::ranges::sort(times);
    std::printf("| `%s` | %g | %.3f s | %.3f s | %.3f s |\n", goal.preset, goal.bar,
                (times[4] + times[5]) / 2, times.front(), times.back());
  }
}
