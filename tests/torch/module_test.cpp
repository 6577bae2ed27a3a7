#include "compatibility/v1/torch_program.hpp"
#include "rollout/rollout_worker.hpp"
#include "torch/libtorch.hpp"

namespace tandem::test {
namespace {

torch::nn::Sequential noisy_layers(const ModuleShape& shape) {
  namespace nn = torch::nn;
  return nn::Sequential(nn::Linear(shape.inputs(), 8), nn::BatchNorm1d(8), nn::ReLU(),
                        nn::Dropout(0.3), nn::Linear(8, shape.outputs));
}

struct TwoInputs : torch::nn::Module {
  explicit TwoInputs(const ModuleShape& shape)
      : layer(register_module("layer", torch::nn::Linear(shape.input.front(), shape.actions))),
        frozen(register_parameter("frozen", at::full({1}, 2.0F), /*requires_grad=*/false)) {
    register_parameter("unused", at::ones({2}));
  }
  at::Tensor forward(const at::Tensor& input, const at::Tensor& actions) {
    return frozen * (layer(input) * actions).sum(1);
  }

  torch::nn::Linear layer;
  at::Tensor frozen;
};

}  // namespace

TEST_CASE("A program written against version 1 of the torch backend works", "[torch]") {
  CHECK(tandem_v1::own_module_trains_and_loads(ScratchFolder() / "policy"));
  CHECK(tandem_v1::schemes_are_unchanged());
}

TEST_CASE("A target with batch norm and dropout is synced whole and then stays fixed", "[torch]") {
  Random random(1);
  TorchNetwork online(
      {.observation = Box({3}), .outputs = 2, .options = {.module = torch_module(noisy_layers)}});
  Descent descent;
  descent.add(online.block(), Sgd{}, 0.1);
  const auto learn = [&] {
    online.forward({random_matrix(16, 3, random)});
    online.backward(random_matrix(16, 2, random));
    descent.step();
  };
  learn();
  TorchNetwork target(online.spec(), 5);
  TargetSync sync(online, target, {.tau = 0.25});
  const Weights start = read_weights(online);
  REQUIRE(online.buffers().size() == 3);
  CHECK(read_weights(target) == start);

  const Matrix probe = random_matrix(4, 3, random);
  const std::vector<float> before = flat(target.evaluate({probe}));
  learn();
  CHECK(flat(target.evaluate({probe})) == before);
  CHECK(read_weights(target) == start);

  sync.update();
  const std::string mean = "module.1.running_mean";
  const float moved = read_weights(online)[mean].values[0];
  CHECK(moved != start.at(mean).values[0]);
  CHECK(distance(read_weights(target)[mean].values[0],
                 0.75 * start.at(mean).values[0] + 0.25 * moved) < 1e-6);
  CHECK(read_weights(target)["module.1.num_batches_tracked"].values[0] == 2);

  const ScratchFolder folder;
  save_weights(read_weights(online), folder / "weights");
  write_weights(target, load_weights(folder / "weights"));
  CHECK(read_weights(target) == read_weights(online));
}

TEST_CASE("TargetSync works alone on plain LibTorch modules", "[torch]") {
  torch::nn::Sequential online = noisy_layers({.input = {3}, .outputs = 2});
  torch::nn::Sequential target = noisy_layers({.input = {3}, .outputs = 2});
  TargetSync by_holder(online, target, {.every = 2});
  const Weights start = read_weights(online);
  online->forward(at::randn({8, 3}));
  by_holder.update();
  CHECK(read_weights(target) == start);
  by_holder.update();
  CHECK(read_weights(target) != start);
  CHECK(read_weights(target) == read_weights(online));

  const TwoInputs first({.input = {2}, .actions = 2});
  TwoInputs second({.input = {2}, .actions = 2});
  const TargetSync by_value(first, second);
  CHECK(read_weights(second) == read_weights(first));
}

TEST_CASE("A module may take actions apart, and have frozen and unused parameters", "[torch]") {
  TorchNetwork<TwoInputs> critic(
      {.observation = Box({2}), .options = {.module = torch_module<TwoInputs>()}, .actions = 2});
  critic.parameter("module.layer.weight").write({{2, 2}, {1, 0, 0, 1}});
  critic.parameter("module.layer.bias").write({{2}, {0, 0}});
  CHECK(distance(flat(critic.module().layer->weight), {1, 0, 0, 1}) == 0);
  const Matrix observation = matrix(1, 2, {3, 4});
  const Matrix action = matrix(1, 2, {1, 10});
  CHECK(critic.forward({observation, action}, Gradient::input)(0, 0) == 86);
  CHECK(distance(flat(critic.input_gradient(matrix(1, 1, 1))), {6, 8}) == 0);

  critic.forward({observation, action});
  critic.backward(matrix(1, 1, 1));
  Descent().add(critic.block(), Sgd{}, 1).step();
  CHECK(distance(flat(critic.module().layer->bias), {-2, -20}) == 0);
  CHECK(distance(critic.parameter("module.unused").read().values, {1, 1}) == 0);
  CHECK(distance(flat(critic.module().frozen), 2) == 0);
}

TEST_CASE("A module that moves its parameters to other memory still learns", "[torch]") {
  struct Restless : torch::nn::Module {
    explicit Restless(const ModuleShape& /*shape*/)
        : weight(register_parameter("weight", at::ones({1}))) {}
    at::Tensor forward(const at::Tensor& input) const {
      weight.set_data(weight.detach().clone());
      return weight * input;
    }
    at::Tensor weight;
  };
  TorchNetwork network(
      {.observation = Box({1}), .outputs = 1, .options = {.module = torch_module<Restless>()}});
  Descent descent;
  descent.add(network, Sgd{}, 1);
  const Matrix input = matrix(1, 1, 2);
  for (const float expected : {2.0F, -2.0F, -6.0F}) {
    CHECK(network.forward({input})(0, 0) == expected);
    network.backward(matrix(1, 1, 1));
    descent.step();
  }
}

TEST_CASE("A module that does not fit is refused", "[torch]") {
  const auto build = [](const NetworkOptions& options) {
    return TorchNetwork({.observation = Box({3}), .outputs = 2, .options = options});
  };
  torch::nn::Linear kept(3, 2);
  CHECK_REFUSED("must make a new module",
                build({.module = torch_module([&](const ModuleShape&) { return kept; })}));
  CHECK_REFUSED(
      "returned [1, 5], but float32 values of [1, 2]",
      build({.module = torch_module([](const ModuleShape&) { return torch::nn::Linear(3, 5); })})
          .evaluate({Matrix(1, 3)}));
  CHECK_REFUSED("would do nothing", build({.hidden = {8}, .module = torch_module(noisy_layers)}));
  CHECK_REFUSED("unknown device 'gpu'", Torch("gpu"));
  CHECK_REFUSED("is not available", Torch("cuda:99"));
}

TEST_CASE("A config names a registered module, and its sampler builds only the acting network",
          "[torch]") {
  int built = 0;
  Registry parts = registry();
  parts.add_network("counted", torch_module([&](const ModuleShape& shape) {
                      ++built;
                      return torch::nn::Linear(shape.inputs(), shape.outputs);
                    }));
  const Config config = Config::parse(
      R"({"algorithm": "td3", "backend": "torch", "network": {"module": "counted"}, "warmup_steps": 0, "noise": {"sigma": 0}})",
      {}, parts);
  detail::Sampler sampler(detail::sampler_spec(config, Pendulum::spec()), 1);
  CHECK(built == 1);
  Agent trainer = config.make_agent(Pendulum::spec());
  CHECK(built == 1 + 6);

  detail::Learner& learner = detail::core_of(trainer).learner();
  detail::WeightSubscription weights(learner.publisher());
  learner.publish(0);
  sampler.refresh(weights);
  const std::array observation{1.0F, 0.0F, 2.0F};
  Matrix action(1, 1);
  sampler.act(std::array{detail::ActRequest{0, observation}}, action);
  CHECK(action(0, 0) == trainer.policy().act(observation)[0]);
  sampler.observe(std::array{detail::StepReport{0, 7, observation}});
  CHECK(sampler.trajectories().experience.segment(0).rewards[0] == 7);
}

TEST_CASE("An agent with a module repeats from its seed and leaves the host's LibTorch alone",
          "[torch]") {
  const auto run = [] {
    CartPole environment;
    Dqn<Torch> agent(environment.spec(),
                     {.seed = 3,
                      .network = {.module = torch_module(noisy_layers, "noisy")},
                      .batch_size = 8,
                      .warmup_steps = 20});
    return train(agent, environment, {.steps = 60}).policy;
  };
  torch::manual_seed(1);
  const std::vector<float> host_draw = flat(at::rand({3}));
  torch::manual_seed(1);
  Policy policy = run();
  CHECK(flat(at::rand({3})) == host_draw);
  {
    const torch::NoGradGuard no_gradient;
    CHECK(run().weights() == policy.weights());
    CHECK_FALSE(c10::GradMode::is_enabled());
  }
  {
    const c10::InferenceMode inference;
    CHECK(run().weights() == policy.weights());
  }

  const ScratchFolder folder;
  policy.save(folder / "policy");
  CHECK_REFUSED("needs LibTorch for the module 'noisy'", Policy::load(folder / "policy"));
  CHECK_REFUSED("'noisy' has no factory", Policy::load(folder / "policy", Torch()));
  const Policy loaded =
      Policy::load(folder / "policy", Torch(), {torch_module(noisy_layers, "noisy")});
  CartPole environment;
  CHECK(evaluate(loaded, environment, {.episodes = 5}).returns ==
        evaluate(policy, environment, {.episodes = 5}).returns);
}

}  // namespace tandem::test
