// PPO with your own LibTorch module as its policy and as its value network.
// Pass "cuda" to train on a GPU.

#include <iostream>
#include <tandem/torch.hpp>

namespace {

struct Residual : torch::nn::Module {
  static constexpr std::int64_t width = 32;

  explicit Residual(const tandem::ModuleShape& shape)
      : first(register_module("first", torch::nn::Linear(shape.inputs(), width))),
        middle(register_module("middle", torch::nn::Linear(width, width))),
        last(register_module("last", torch::nn::Linear(width, shape.outputs))) {}

  torch::Tensor forward(const torch::Tensor& input) {
    const torch::Tensor features = first(input).tanh();
    return last(features + middle(features).tanh());
  }

  torch::nn::Linear first;
  torch::nn::Linear middle;
  torch::nn::Linear last;
};

}  // namespace

int main(int argc, char** argv) {
  constexpr std::int64_t steps = 100'000;
  const tandem::Torch backend(argc > 1 ? argv[1] : "cpu");
  const tandem::CustomModule residual = tandem::torch_module<Residual>("residual");
  tandem::CartPole env;
  tandem::Ppo agent(env.spec(),
                    {.gamma = 0.98,
                     .learning_rate = tandem::Schedule::linear(2e-3, 0, steps),
                     .network = {.module = residual},
                     .batch_size = 256,
                     .lambda = 0.8,
                     .rollout_steps = 512,
                     .clip_range = tandem::Schedule::linear(0.2, 0, steps)},
                    backend);
  tandem::train(agent, env, {.steps = steps, .environments = 8});
  agent.policy().save("residual.safetensors");

  // The file holds the weights and the module's name; its code has to come from here.
  const tandem::Policy policy = tandem::Policy::load("residual.safetensors", backend, {residual});
  const double score = tandem::evaluate(policy, env, {.episodes = 50}).mean_return;
  std::cout << "Mean return: " << score << '\n';
  return score >= 475 ? 0 : 1;
}
