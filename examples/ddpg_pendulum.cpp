// DDPG on Pendulum, with Ornstein-Uhlenbeck noise and a critic that learns faster than the actor.

#include <iostream>
#include <tandem/tandem.hpp>

int main() {
  tandem::Pendulum env;
  tandem::Ddpg agent(env.spec(),
                     {.gamma = 0.98,
                      .learning_rate = 1e-3,
                      .critic_learning_rate = 2e-3,
                      .noise = {.type = tandem::NoiseType::ornstein_uhlenbeck, .sigma = 0.2}});
  tandem::train(agent, env, {.steps = 20'000});

  const double score = tandem::evaluate(agent.policy(), env).mean_return;
  std::cout << "Mean return: " << score << '\n';
  return score >= -200 ? 0 : 1;
}
