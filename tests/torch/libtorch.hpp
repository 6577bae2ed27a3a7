#pragma once

#include "tandem/torch.hpp"

// LibTorch's logging takes the name of Catch2's assertion.
#undef CHECK
#include "support/algorithms.hpp"
#include "support/testing.hpp"

namespace tandem::test {

inline at::Tensor tensor_of(const ArrayData& data) {
  return at::tensor(data.values).view(data.shape).clone();
}
inline at::Tensor tensor_of(const Matrix& rows) {
  return tensor_of({{rows.rows(), rows.columns()}, flat(rows)});
}

inline std::vector<float> flat(const at::Tensor& tensor) {
  std::vector<float> values(tensor.numel());
  TorchArray(tensor).read(values);
  return values;
}

/// Weights as double-precision leaves, for working out a gradient apart from Tandem's own code.
struct Leaves : std::map<std::string, at::Tensor> {
  explicit Leaves(const Weights& weights) {
    for (const auto& [name, data] : weights)
      emplace(name, tensor_of(data).to(at::kDouble).requires_grad_());
  }
  at::Tensor linear(const std::string& layer, const at::Tensor& input) const {
    return input.to(at::kDouble).mm(at(layer + ".weight").t()) + at(layer + ".bias");
  }
  template <class N>
  void check_gradients(const N& network, double tolerance) const {
    for (const auto& parameter : network.parameters()) {
      INFO(parameter.name());
      CHECK(distance(parameter.read_gradient().values, flat(at(parameter.name()).grad())) <
            tolerance);
    }
  }
};

}  // namespace tandem::test
