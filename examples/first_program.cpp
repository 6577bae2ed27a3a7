#include <tandem/tandem.hpp>

int main() {
  tandem::CartPole env;
  tandem::Ppo agent(env.spec(), {.seed = 1});
  tandem::train(agent, env, {.steps = 100'000});
  agent.policy().save("cartpole.safetensors");
}
