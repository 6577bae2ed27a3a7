#pragma once

#include <span>
#include <vector>

#include "tandem/math/losses.hpp"

namespace tandem::detail {

/// A `QModel`'s quantiles for one block of rows. A quantile is its Q value plus a *spread*, and the
/// spreads of one Q value have mean 0. So a policy acts on the Q values alone.
class QuantileSpreads {
 public:
  /// The choices that one element of the action made.
  struct Chosen {
    ConstMatrixView outputs;
    /// The element's first Q value among the outputs.
    Index first;
    /// One column, which has been checked.
    ConstMatrixView choices;
    /// Empty means 1.
    std::span<const float> weights;
  };

  QuantileSpreads(Index q_values, const QuantileOptions& options)
      : q_values_(q_values), options_(options), quantiles_(options.count) {}

  /// Sets the spreads of that many rows' targets to 0.
  void start(Index rows);
  /// Adds a multiple of the spreads of one Q value among the outputs.
  void add_to_target(Index row, std::span<const float> outputs, Index q_value, float factor);
  /// Drops that target's greatest quantiles. Returns how far this has moved its mean.
  float truncate_target(Index row);
  /// As `weighted_loss` on the Q values' errors. It also writes the gradient at their spreads.
  double regress(const Chosen& chosen, const AnyLoss& loss, double scale, std::span<float> errors,
                 MatrixView at_outputs);

 private:
  template <class T>
  std::span<T> spreads_of(std::span<T> outputs, Index q_value) const {
    return outputs.subspan(q_values_ + q_value * options_.count, options_.count);
  }

  std::span<float> kept_of(Index row) {
    return targets_.row(row).first(options_.count - dropped_of(options_, 1));
  }

  Index q_values_;
  QuantileOptions options_;
  Matrix targets_;
  std::vector<float> quantiles_;
};

}  // namespace tandem::detail
