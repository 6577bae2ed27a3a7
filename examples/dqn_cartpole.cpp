// DQN on CartPole. Its policy gets worse as well as better along the way, so this evaluates as it
// goes and keeps the best.

#include <iostream>
#include <tandem/tandem.hpp>

int main() {
  tandem::CartPole env;
  tandem::Dqn agent(env.spec(), {.loss = tandem::SquaredError{}});
  const tandem::TrainResult result =
      tandem::train(agent, env, {.steps = 50'000, .evaluation = {{.every = 1'000}}});

  const double score = tandem::evaluate(result.policy, env).mean_return;
  std::cout << "Mean return: " << score << '\n';
  return score >= 475 ? 0 : 1;
}
