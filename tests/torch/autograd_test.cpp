#include "torch/libtorch.hpp"

namespace tandem::test {
namespace {

at::Tensor perceptron(const Leaves& leaves, const NetworkOptions& options, at::Tensor x) {
  for (std::size_t i = 0; i < options.hidden.size(); ++i) {
    const std::string name = detail::text("hidden.", i);
    x = leaves.linear(name, x);
    if (options.layer_norm)
      x = at::layer_norm(x, {x.size(1)}, leaves.at(name + ".norm.weight"),
                         leaves.at(name + ".norm.bias"));
    if (options.activation == Activation::relu) x = x.relu();
    if (options.activation == Activation::tanh) x = x.tanh();
    if (options.activation == Activation::elu) x = at::elu(x);
  }
  return leaves.linear("output", x);
}

template <class B>
void check_random_shapes() {
  const std::array<Index, 9> sizes{1, 2, 3, 7, 8, 17, 32, 65, 100};
  Random random(1);
  const auto size = [&] { return sizes.at(random.below(sizes.size())); };
  for (int trial = 0; trial < 120; ++trial) {
    INFO(B::name << " trial " << trial);
    NetworkSpec spec{
        .observation = Box({size()}), .outputs = size(), .actions = trial % 3 == 0 ? size() : 0};
    spec.options = {.hidden = {size(), size(), size()},
                    .activation = static_cast<Activation>(trial % 4),
                    .layer_norm = trial % 5 == 0};
    spec.options.hidden.resize(std::max<Index>(random.below(4), spec.options.layer_norm ? 1 : 0));
    // Layer norm turns two numbers into -1 and 1. Its gradient there is what is left of a
    // cancellation, which neither our floats nor LibTorch's resolve.
    if (spec.options.layer_norm) std::ranges::replace(spec.options.hidden, 2, 3);
    auto network = B().network(spec, trial);
    for (const auto& parameter : network.parameters()) {
      ArrayData data = parameter.read();
      for (float& value : data.values) value += static_cast<float>(random.normal() / 20);
      parameter.write(data);
    }
    const Index rows = size();
    const Matrix observations = random_matrix(rows, spec.observation.size(), random);
    const Matrix actions = random_matrix(rows, spec.actions, random);
    const Matrix gradient = random_matrix(rows, spec.outputs, random);

    const Leaves leaves(read_weights(network));
    const at::Tensor input =
        at::cat({tensor_of(observations), tensor_of(actions)}, 1).requires_grad_();
    const at::Tensor output = perceptron(leaves, spec.options, input);
    output.backward(tensor_of(gradient).to(at::kDouble));

    // Layer norm over a few nearly equal numbers magnifies a float's rounding.
    const double tolerance = spec.options.layer_norm ? 2e-3 : 5e-5;
    CHECK(distance(flat(network.forward({observations, actions})), flat(output)) < tolerance);
    network.backward(gradient);
    leaves.check_gradients(network, tolerance);
    network.forward({observations, actions}, Gradient::input);
    CHECK(distance(flat(network.input_gradient(gradient)),
                   flat(input.grad().slice(1, spec.actions > 0 ? observations.columns() : 0))) <
          tolerance);
  }
}

using MakeOptimizer = std::function<std::unique_ptr<torch::optim::Optimizer>(const at::Tensor&)>;

template <class Theirs, class Options>
MakeOptimizer theirs(const Options& options) {
  return [options](const at::Tensor& weights) {
    return std::make_unique<Theirs>(std::vector{weights}, options);
  };
}

template <class A, class Descend>
void check_optimizer(const AnyOptimizer& ours, const MakeOptimizer& make, const A& like,
                     const Descend& descend) {
  Random random(2);
  for (const Index size : {1, 3, 17, 65, 300}) {
    const Matrix start = random_matrix(1, size, random);
    const at::Tensor expected = tensor_of(start).requires_grad_();
    const auto optimizer = make(expected);
    const A weights = like.zeros(size);
    const A gradients = like.zeros(size);
    const A state = like.zeros(size * ours.state_size());
    weights.write(start.flat());
    for (int count = 1; count <= 25; ++count) {
      const Matrix gradient = random_matrix(1, size, random);
      expected.mutable_grad() = tensor_of(gradient);
      optimizer->step();
      gradients.write(gradient.flat());
      descend(ours, weights, gradients, state, 0.01, count);
    }
    std::vector<float> got(size);
    weights.read(got);
    INFO(ours.name() << " of " << size);
    CHECK(distance(got, flat(expected)) < 1e-5);
  }
}

}  // namespace

TEST_CASE("Outputs and gradients match autograd over random shapes, on every instruction set",
          "[torch]") {
  check_random_shapes<Torch>();
  check_random_shapes<BasicDense<InstructionSet::baseline>>();
  if (available(InstructionSet::avx2)) check_random_shapes<BasicDense<InstructionSet::avx2>>();
  if (available(InstructionSet::avx512)) check_random_shapes<BasicDense<InstructionSet::avx512>>();
}

TEST_CASE("Every optimizer matches LibTorch's, in the kernels and as tensor operations",
          "[torch]") {
  namespace optim = torch::optim;
  const std::vector<std::pair<AnyOptimizer, MakeOptimizer>> pairs{
      {Sgd{}, theirs<optim::SGD>(optim::SGDOptions(0.01))},
      {Sgd{0.9, 0.1}, theirs<optim::SGD>(optim::SGDOptions(0.01).momentum(0.9).weight_decay(0.1))},
      {RmsProp{}, theirs<optim::RMSprop>(optim::RMSpropOptions(0.01))},
      {RmsProp{0.9, 0.01, 0.5, 0.1},
       theirs<optim::RMSprop>(
           optim::RMSpropOptions(0.01).alpha(0.9).eps(0.01).momentum(0.5).weight_decay(0.1))},
      {Adam{}, theirs<optim::Adam>(optim::AdamOptions(0.01))},
      {Adam{0.5, 0.9, 0.01, 0.1},
       theirs<optim::Adam>(optim::AdamOptions(0.01).betas({0.5, 0.9}).eps(0.01).weight_decay(0.1))},
      {AdamW{}, theirs<optim::AdamW>(optim::AdamWOptions(0.01))},
      {AdamW{0.5, 0.9, 0.01, 0.1},
       theirs<optim::AdamW>(
           optim::AdamWOptions(0.01).betas({0.5, 0.9}).eps(0.01).weight_decay(0.1))}};
  const auto usual = [](const AnyOptimizer& rule, const auto& weights, const auto&... rest) {
    weights.descend(rule, rest...);
  };
  const TorchArray tensor(at::zeros({1}));
  for (const auto& [ours, make] : pairs) {
    for (const InstructionSet set : available_sets())
      check_optimizer(ours, make, HostArray(0, set), usual);
    check_optimizer(ours, make, tensor, usual);
    check_optimizer(ours, make, tensor, detail::descend_on_device);
  }

  // A derived type is not a stock rule, so it goes by way of the host.
  struct OwnRule : Adam {};
  check_optimizer(OwnRule(), pairs[4].second, tensor, detail::descend_on_device);
}

}  // namespace tandem::test
