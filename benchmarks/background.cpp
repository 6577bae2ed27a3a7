// How long act plus observe takes while a background learner is busy. Prints a Markdown table.

#include <cstdio>
#include <tandem/tandem.hpp>
#include <vector>

#include "timing.hpp"

namespace {

using namespace tandem;

template <class E>
bool measure(const std::string& algorithm) {
  constexpr std::size_t steps = 500'000;
  E environment;
  Agent agent = Config::parse("{}", {"algorithm=" + algorithm}).make_agent(environment.spec());
  const BackgroundLearner learner(agent);
  std::vector<double> times;
  times.reserve(steps);
  auto observation = environment.reset(0);
  const std::clock_t processor_start = std::clock();
  const auto wall_start = benchmark::Clock::now();
  while (times.size() < steps) {
    auto start = benchmark::Clock::now();
    const Action action = agent.act(observation);
    const double acting = benchmark::seconds_since(start);
    const auto step = environment.step(action);
    start = benchmark::Clock::now();
    agent.observe({step.reward, step.observation, step.terminated, step.truncated});
    times.push_back(acting + benchmark::seconds_since(start));
    observation =
        step.terminated || step.truncated ? environment.reset(times.size()) : step.observation;
  }
  // This thread never rests, so the processor time beyond the wall's is the learner's.
  const double busy = static_cast<double>(std::clock() - processor_start) / CLOCKS_PER_SEC /
                          benchmark::seconds_since(wall_start) -
                      1;
  std::ranges::sort(times);
  const auto at = [&](double share) {
    return 1e6 * times[static_cast<std::size_t>(share * (steps - 1))];
  };
  std::printf("| %s | %.0f%% | %.1f µs | %.1f µs | %.1f µs | %.0f µs |\n", algorithm.c_str(),
              100 * busy, at(0.5), at(0.99), at(0.999), at(1));
  return at(0.99) < 20;
}

}  // namespace

int main() {
  std::printf(
      "| Algorithm | Learner busy | Median | 99th percentile | 99.9th | Longest "
      "|\n|---|---|---|---|---|---|\n");
  bool met = measure<CartPole>("dqn");
  for (const char* algorithm : {"ddpg", "td3", "sac", "ppo", "impala"})
    met = measure<Pendulum>(algorithm) && met;
  return met ? 0 : 1;
}
