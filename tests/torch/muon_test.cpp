// Muon against a singular value decomposition, and its vectors against LibTorch's AdamW.

#include "torch/libtorch.hpp"

namespace tandem::test {
namespace {

/// The iteration changes nothing but the singular values, and applies its polynomial to each.
at::Tensor orthogonalized(const at::Tensor& weights) {
  const at::Tensor rows = weights.flatten(1);
  auto [left, values, right] = at::linalg_svd(rows / rows.norm(), false);
  for (int i = 0; i < 5; ++i)
    values = 3.4445 * values - 4.7750 * values.pow(3) + 2.0315 * values.pow(5);
  const auto longer = static_cast<double>(std::max(rows.size(0), rows.size(1)));
  return (0.2 * std::sqrt(longer) * (left * values).mm(right)).view(weights.sizes());
}

}  // namespace

TEMPLATE_TEST_CASE("Muon makes each matrix's step orthogonal, and gives the rest AdamW", "[torch]",
                   EVERY_BACKEND) {
  // A convolution, a wide matrix, a tall one and a single row, with biases and gains between them.
  auto network =
      TestType().network({.observation = Box({2, 5, 5}),
                          .options = {.hidden = {7, 90},
                                      .layer_norm = true,
                                      .embedder = Embedder{.layers = {{.size = 3, .kernel = 2}}}}},
                         1);
  Descent descent;
  descent.add(network, Muon{.momentum = 0.8, .weight_decay = 0.5}, 0.1);

  const Leaves expected(read_weights(network));
  std::map<std::string, at::Tensor> means;
  std::vector<at::Tensor> vectors;
  for (const auto& [name, weights] : expected) {
    if (weights.dim() > 1 && weights.size(0) > 1) {
      means[name] = at::zeros_like(weights);
    } else {
      vectors.push_back(weights);
    }
  }
  REQUIRE(means.size() == 3);
  torch::optim::AdamW adam(vectors, torch::optim::AdamWOptions(0.1).weight_decay(0.5));

  Random random(4);
  for (int step = 0; step < 3; ++step) {
    const torch::NoGradGuard no_gradient;
    for (const auto& parameter : network.parameters()) {
      const ArrayData given{parameter.shape(),
                            flat(random_matrix(1, parameter.values().size(), random))};
      parameter.write_gradient(given);
      const at::Tensor gradient = tensor_of(given).to(at::kDouble);
      const at::Tensor& weights = expected.at(parameter.name());
      weights.mutable_grad() = gradient;
      if (!means.contains(parameter.name())) continue;
      const at::Tensor& mean = means[parameter.name()].lerp_(gradient, 0.2);
      weights.mul_(1 - 0.1 * 0.5).sub_(0.1 * orthogonalized(gradient.lerp(mean, 0.8)));
    }
    adam.step();
    descent.step();
  }
  for (const auto& [name, data] : read_weights(network)) {
    INFO(name);
    CHECK(distance(data.values, flat(expected.at(name))) < 1e-5);
  }
}

TEST_CASE("Muon's step does not depend on the gradient's size, and is 0 without one", "[torch]") {
  const auto step_from = [](float size) {
    const Parameter<> weights("weights", {{2, 2}, {0, 0, 0, 0}});
    weights.write_gradient({{2, 2}, {size, 2 * size, 0, -size}});
    Descent().add(weights, Muon{}, 1).step();
    return weights.read().values;
  };
  CHECK(distance(step_from(1e-25F), step_from(1)) < 1e-5);
  CHECK(distance(step_from(1e15F), step_from(1)) < 1e-5);
  CHECK(step_from(1)[1] < -0.1);
  CHECK(step_from(0) == std::vector<float>(4));
}

}  // namespace tandem::test
