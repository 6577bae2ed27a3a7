// Networks on the device: every operation against the dense backend, and the user's own modules.

#include <ATen/Context.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/rnn.h>

#include "cuda/device_checks.hpp"
#include "support/tabled_networks.hpp"
#include "tandem/torch/module.hpp"

namespace tandem::test {
namespace {

using Results = std::map<std::string, std::vector<float>>;

/// The largest difference, as a share of the largest number in its array or of 1.
double largest_error(const Results& got, const Results& expected) {
  double largest = 0;
  for (const auto& [name, numbers] : expected) {
    double size = 1;
    for (const float number : numbers) size = std::max<double>(size, std::abs(number));
    largest = std::max(largest, distance(got.at(name), numbers) / size);
  }
  return largest;
}

double error_of(const TabledNetwork& tabled, const std::string& device) {
  double largest = 0;
  for (const NetworkSpec& spec : tabled.specs()) {
    const detail::Plan plan(spec);
    const DrawnBatch batch(tabled.policy(), plan, 53, plan.state_size > 0 ? 11 : 1);
    largest =
        std::max(largest, largest_error(results_of(TorchNetwork(spec, 0, device), plan, batch),
                                        results_of(DenseNetwork(spec), plan, batch)));
  }
  return largest;
}

/// Reads its input as a sequence. Many such modules flatten their parameters in every pass, which
/// on a GPU moves them to new memory.
template <bool Flattens>
struct SequenceReader : torch::nn::Module {
  explicit SequenceReader(const ModuleShape& shape)
      : cell(register_module(
            "cell",
            torch::nn::LSTM(
                torch::nn::LSTMOptions(1, 7).batch_first(true).num_layers(2).dropout(0.5)))),
        head(register_module("head", torch::nn::Linear(7, shape.outputs))) {}

  at::Tensor forward(const at::Tensor& input) {
    if (Flattens) cell->flatten_parameters();
    return head(std::get<0>(cell(input.unsqueeze(2))).select(1, -1));
  }

  torch::nn::LSTM cell;
  torch::nn::Linear head;
};

/// After three steps in evaluation mode, which is how a policy gradient learns.
template <class Module>
double error_of_module(const std::string& device) {
  const NetworkSpec spec{
      .observation = Box({5}), .outputs = 2, .options = {.module = torch_module<Module>()}};
  const Weights start = read_weights(TorchNetwork(spec));
  const auto learned = [&](const std::string& on) {
    TorchNetwork network(spec, 0, on);
    write_weights(network, start);
    network.set_mode(Mode::evaluation);
    Descent descent;
    descent.add(network, Sgd(), 0.1);
    Random random(1);
    for (int step = 0; step < 3; ++step) {
      network.forward({random_matrix(9, 5, random)});
      network.evaluate({random_matrix(4, 5, random)});
      network.backward(random_matrix(9, 2, random));
      descent.step();
    }
    return Results{{"weights", flat(read_weights(network))},
                   {"outputs", flat(network.evaluate({random_matrix(9, 5, random)}))}};
  };
  return largest_error(learned(device), learned("cpu"));
}

}  // namespace

void check_networks(DeviceChecks& checks) {
  // TF32 rounds to ten bits, which would hide a small mistake.
  at::globalContext().setAllowTF32CuDNN(false);
  for (const auto& entry : tabled_networks()) {
    checks.at_most(3e-4, "the network '" + entry.first + "' differs from the dense backend's by",
                   [&] { return error_of(entry.second, checks.device()); });
  }
  checks.at_most(1e-4, "a module with an LSTM differs from the CPU's by",
                 [&] { return error_of_module<SequenceReader<false>>(checks.device()); });
  checks.at_most(1e-4, "a module that flattens its parameters differs from the CPU's by",
                 [&] { return error_of_module<SequenceReader<true>>(checks.device()); });
  at::globalContext().setAllowTF32CuDNN(true);
}

}  // namespace tandem::test
