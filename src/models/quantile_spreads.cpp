#include "tandem/models/detail/quantile_spreads.hpp"

namespace tandem::detail {

void QuantileSpreads::start(Index rows) {
  targets_.resize(rows, options_.count);
  targets_.fill(0);
}

void QuantileSpreads::add_to_target(Index row, std::span<const float> outputs, Index q_value,
                                    float factor) {
  const std::span<const float> own = spreads_of(outputs, q_value);
  const float mean = mean_of_quantiles(own);
  for (Index i = 0; i < options_.count; ++i) targets_(row, i) += factor * (own[i] - mean);
}

float QuantileSpreads::truncate_target(Index row) {
  const float mean =
      mean_of_quantiles(without_greatest(targets_.row(row), dropped_of(options_, 1)));
  for (float& spread : kept_of(row)) spread -= mean;
  return mean;
}

double QuantileSpreads::regress(const Chosen& chosen, const AnyLoss& loss, double scale,
                                std::span<float> errors, MatrixView at_outputs) {
  double total = 0;
  for (Index row = 0; row < targets_.rows(); ++row) {
    const Index q_value = chosen.first + static_cast<Index>(chosen.choices(row, 0));
    const std::span<const float> own = spreads_of(chosen.outputs.row(row), q_value);
    // Both sides are measured from the target's mean.
    const float shift = errors[row] - mean_of_quantiles(own);
    for (Index i = 0; i < options_.count; ++i) quantiles_[i] = own[i] + shift;
    total += quantile_loss(loss, quantiles_, kept_of(row),
                           chosen.weights.empty() ? scale : scale * chosen.weights[row]);

    const float mean = mean_of_quantiles(quantiles_);
    errors[row] = mean * static_cast<float>(options_.count);
    const std::span<float> at_spreads = spreads_of(at_outputs.row(row), q_value);
    for (Index i = 0; i < options_.count; ++i) at_spreads[i] = quantiles_[i] - mean;
  }
  return total;
}

}  // namespace tandem::detail
