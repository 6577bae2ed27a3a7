#pragma once

// A program written against version 1 of the torch backend. It is a header, so that the tests do
// not compile LibTorch's once more.

#include <tandem/torch.hpp>

namespace tandem_v1 {

struct Layers : torch::nn::Module {
  explicit Layers(const tandem::ModuleShape& shape)
      : only(register_module("only", torch::nn::Linear(shape.inputs(), shape.outputs))) {}
  torch::Tensor forward(const torch::Tensor& input) { return only(input); }

  torch::nn::Linear only;
};

inline bool own_module_trains_and_loads(const std::filesystem::path& file) {
  const tandem::Torch backend("cpu");
  const tandem::CustomModule layers = tandem::torch_module<Layers>("layers");
  tandem::Registry registry;
  tandem::add_backend<tandem::Torch>(registry);
  registry.add_network("layers", layers);

  tandem::Pendulum env;
  tandem::Ppo agent(env.spec(), {.network = {.module = layers}, .rollout_steps = 8, .epochs = 1},
                    backend);
  tandem::train(agent, env, {.steps = 8});
  agent.policy().save(file);
  const torch::Tensor seen = torch::ones({3});
  return agent.updates() == 1 &&
         tandem::Policy::load(file, backend, {layers}).act(seen)[0] == agent.policy().act(seen)[0];
}

/// A file names a scheme and not its layers, so those may never change.
inline tandem::Index weights_of(tandem::Scheme scheme, const tandem::Space& observation) {
  const tandem::TorchNetwork network(
      {.observation = observation,
       .options = {.hidden = {}, .embedder = tandem::Embedder{scheme}}});
  return network.block().values().size();
}

inline bool schemes_are_unchanged() {
  using tandem::Scheme;
  const tandem::Image image({1, 96, 96});
  const tandem::Box vector({1});
  return weights_of(Scheme::shallow, image) == 19'009 &&
         weights_of(Scheme::medium, image) == 75'937 &&
         weights_of(Scheme::deep, image) == 1'172'449 &&
         weights_of(Scheme::shallow, vector) == 385 && weights_of(Scheme::medium, vector) == 769 &&
         weights_of(Scheme::deep, vector) == 33'409;
}

}  // namespace tandem_v1
