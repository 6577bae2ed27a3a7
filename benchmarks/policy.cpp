// One action of a 4-64-64-2 policy, against the same network in LibTorch. Prints a Markdown table.

#include <ATen/Parallel.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>

#include <cstdio>
#include <tandem/tandem.hpp>

#include "timing.hpp"

namespace {

using namespace tandem;

template <class Squash>
torch::nn::Sequential in_libtorch(const Weights& weights) {
  torch::nn::Sequential network;
  for (const std::string name : {"hidden.0", "hidden.1", "output"}) {
    const ArrayData& weight = weights.at(name + ".weight");
    torch::nn::Linear layer(weight.shape[1], weight.shape[0]);
    layer->weight.set_data(torch::tensor(weight.values).view(weight.shape));
    layer->bias.set_data(torch::tensor(weights.at(name + ".bias").values));
    network->push_back(layer);
    if (name != "output") network->push_back(Squash());
  }
  return network;
}

template <class Squash>
bool compare(Activation activation) {
  const Policy policy = Dqn(CartPole::spec(), {.network = {.activation = activation}}).policy();
  torch::nn::Sequential rival = in_libtorch<Squash>(policy.weights());
  Policy::State state(policy);
  Random random;
  constexpr std::uint64_t count = 64;
  Matrix observations(count, 4);
  for (float& value : observations.flat()) value = static_cast<float>(3 * random.normal());

  // Each action picks the next observation, so that calls cannot overlap in the processor.
  std::int64_t last = 0;
  const auto next = [&](std::int64_t i) {
    return observations.row(static_cast<Index>((i + last) % count));
  };
  const auto ours = [&](std::int64_t i) { return last = policy.act(state, next(i)).index(); };
  const c10::InferenceMode no_autograd;
  const auto theirs = [&](std::int64_t i) {
    const torch::Tensor values = rival->forward(torch::from_blob(next(i).data(), {1, 4}));
    return last = values.data_ptr<float>()[1] > values.data_ptr<float>()[0] ? 1 : 0;
  };
  benchmark::BestTime tandem_time;
  benchmark::BestTime torch_time;
  // Many short rounds of about equal length, so that both meet the quiet moments of a shared
  // machine.
  for (int round = 0; round < 500; ++round) {
    tandem_time.run(20'000, ours);
    torch_time.run(300, theirs);
  }
  const double ratio = torch_time.seconds / tandem_time.seconds;
  std::printf("| %s | %.3f µs | %.1f µs | %.0f |\n",
              std::string(tandem::detail::name_of(activation)).c_str(), 1e6 * tandem_time.seconds,
              1e6 * torch_time.seconds, ratio);
  return tandem_time.seconds < 0.5e-6 && ratio >= 15;
}

}  // namespace

int main() {
  at::set_num_threads(1);
  std::printf("| Activation | `Policy::act` | LibTorch | Ratio |\n|---|---|---|---|\n");
  const bool with_relu = compare<torch::nn::ReLU>(Activation::relu);
  const bool with_tanh = compare<torch::nn::Tanh>(Activation::tanh);
  return with_relu && with_tanh ? 0 : 1;
}
