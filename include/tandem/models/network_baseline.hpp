#pragma once

#include <span>
#include <utility>
#include <vector>

#include "tandem/math/losses.hpp"
#include "tandem/models/detail/checks.hpp"
#include "tandem/nn/network.hpp"

namespace tandem {

/// The value of a state, from a network with one output. A result lives until the next call of the
/// same function.
template <Network N>
class NetworkBaseline {
 public:
  explicit NetworkBaseline(N network) : network_(std::move(network)) {
    detail::require_outputs("a baseline", network_.spec(), 1);
  }

  N& network() { return network_; }

  std::span<const float> evaluate(const NetworkInput& input) {
    return flat(network_.evaluate(input));
  }
  std::span<const float> forward(const NetworkInput& input) {
    return flat(network_.forward(input, Gradient::parameters));
  }
  /// After `forward`, with the loss's gradient at each value.
  void backward(std::span<const float> gradient) { network_.backward(detail::as_column(gradient)); }

  /// Both passes of the mean squared error against `targets`, which it returns.
  double regress(const NetworkInput& input, std::span<const float> targets) {
    detail::require_rows("targets", std::ssize(targets), input.observations.rows());
    const std::span<const float> values = forward(input);
    const auto count = static_cast<float>(values.size());
    gradient_.resize(values.size());
    double loss = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      const LossTerm term = SquaredError()(values[row] - targets[row]);
      gradient_[row] = term.gradient / count;
      loss += term.value;
    }
    backward(gradient_);
    return loss / count;
  }

 private:
  static std::span<const float> flat(ConstMatrixView column) {
    return {column.data(), static_cast<std::size_t>(column.rows())};
  }

  N network_;
  std::vector<float> gradient_;
};

}  // namespace tandem
