// PPO on eight copies of CartPole, with schedules and a progress report.

#include <iostream>
#include <tandem/tandem.hpp>

int main() {
  constexpr std::int64_t steps = 100'000;
  tandem::Ppo agent(tandem::CartPole::spec(),
                    {.gamma = 0.98,
                     .learning_rate = tandem::Schedule::linear(1e-3, 0, steps),
                     .batch_size = 256,
                     .lambda = 0.8,
                     .rollout_steps = 256,
                     .epochs = 20,
                     .clip_range = tandem::Schedule::linear(0.2, 0, steps)});
  const auto show = [](const tandem::Progress& progress) {
    if (progress.mean_return)
      std::cout << progress.steps << " steps: return " << *progress.mean_return << '\n';
  };
  tandem::train(agent, [] { return tandem::CartPole(); },
                {.steps = steps, .environments = 8, .progress_seconds = 0.2, .on_progress = show});

  tandem::CartPole env;
  const double score = tandem::evaluate(agent.policy(), env).mean_return;
  std::cout << "Mean return: " << score << '\n';
  return score >= 475 ? 0 : 1;
}
