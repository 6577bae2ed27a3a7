#include <tandem/torch.hpp>

int main() {
  tandem::CartPole env;
  const tandem::Torch backend(torch::cuda::is_available() ? "cuda" : "cpu");
  tandem::Ppo agent(env.spec(), {.seed = 1}, backend);
  tandem::train(agent, env, {.steps = 100'000});
  agent.policy().save("cartpole.safetensors");
}
