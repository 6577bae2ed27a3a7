// Trains every algorithm on a small task, clean and with one glitch, and on a task whose only
// signal is a rare reward. It fails if a glitch moves the median score below the clean runs'
// spread.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <tandem/tandem.hpp>
#include <vector>

namespace {

enum class Task : std::uint8_t { clean, wild_reading, wild_reward, rare_reward };

/// Walk to 0 in 50 steps. With `rare_reward`, walk far to the right instead, which random steps
/// seldom do.
struct Walk {
  Task task = Task::clean;
  bool discrete = true;
  /// Over all the copies that train. Null in evaluation.
  int* steps = nullptr;
  double x = 0;
  int time = 0;

  tandem::EnvironmentSpec spec() const {
    return {tandem::Box({1}),
            discrete ? tandem::Space(tandem::Discrete(2)) : tandem::Box({1}, -1, 1)};
  }
  double reset(std::uint64_t seed) {
    time = 0;
    return x = task == Task::rare_reward ? 0 : tandem::Random(seed).uniform(-1, 1);
  }
  tandem::Step<double> step(const tandem::Action& action) {
    x += discrete ? 0.2 * action[0] - 0.1 : 0.1 * action[0];
    const bool late = ++time == 50;
    if (task == Task::rare_reward) {
      const bool arrived = x > (discrete ? 1.65 : 1);
      return {x, arrived ? 100.0 : 0.0, arrived, late};
    }
    const bool strikes = steps != nullptr && ++*steps == 1880;
    return {strikes && task == Task::wild_reading ? 1e6 : x,
            strikes && task == Task::wild_reward ? -1e6 : -std::abs(x), false, late};
  }
};

struct Run {
  const char* algorithm;
  std::int64_t steps;
  bool discrete;
  const char* setting = "history_len=1";
};

/// The last policy's scores on five seeds, in order.
std::vector<double> scores_of(const Run& run, Task task) {
  std::vector<double> scores;
  for (int seed = 1001; seed <= 1005; ++seed) {
    int steps = 0;
    const Walk walk{task, run.discrete, &steps};
    const std::vector<std::string> settings{std::string("algorithm=") + run.algorithm,
                                            "seed=" + std::to_string(seed), run.setting};
    tandem::Agent agent = tandem::Config::parse("{}", settings).make_agent(walk.spec());
    const tandem::TrainResult result =
        tandem::train(agent, [&] { return walk; }, {.steps = run.steps, .environments = 4});
    scores.push_back(tandem::evaluate(result.policy, Walk{task, run.discrete}).mean_return);
  }
  std::ranges::sort(scores);
  return scores;
}

}  // namespace

int main() {
  constexpr const char* normalized = "normalize_observations=true";
  const std::vector<Run> runs{{"dqn", 10'000, true},
                              {"ddpg", 6'000, false},
                              {"td3", 6'000, false},
                              {"td7", 6'000, false},
                              {"sac", 6'000, false},
                              {"ppo", 40'000, true},
                              {"ppo", 40'000, true, normalized},
                              {"pqn", 100'000, true},
                              {"impala", 100'000, true},
                              {"impala", 100'000, true, normalized},
                              {"es", 100'000, true, normalized}};
  bool held = true;
  std::puts("| Algorithm | Clean | A reading of 1e6 | A reward of -1e6 | Rare reward |");
  for (const Run& run : runs) {
    const std::vector<double> clean = scores_of(run, Task::clean);
    const double reading = scores_of(run, Task::wild_reading)[2];
    const double reward = scores_of(run, Task::wild_reward)[2];
    std::printf("| `%s`%s | %.3f to %.3f | %.3f | %.3f |", run.algorithm,
                run.setting == normalized ? ", normalised" : "", clean.front(), clean.back(),
                reading, reward);
    for (const double score : scores_of(run, Task::rare_reward)) std::printf(" %.0f", score);
    std::puts(" |");
    static_cast<void>(std::fflush(stdout));
    held = held && std::min(reading, reward) >= clean.front();
  }
  return held ? 0 : 1;
}
