#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tandem/math/detail/drawn_actions.hpp"
#include "tandem/math/losses.hpp"
#include "tandem/memory/transitions.hpp"

namespace tandem::detail {

/// What an `ActorCriticModel` holds for one block of rows, and its arithmetic between the passes.
struct CriticScratch {
  /// Of one critic and its target.
  struct Results {
    ConstMatrixView targets;
    ConstMatrixView values;
    Matrix at_values;
    ConstMatrixView at_actions;
  };

  CriticScratch(std::size_t count, std::optional<QuantileOptions> quantiles)
      : critics(count), quantiles_(quantiles) {}

  /// For each row the least target critic's value, or all the quantiles that are not dropped.
  MatrixView next_values();
  /// Finds the targets, and adds the mean size of the critics' errors to `sizes`. Returns the sum
  /// of all the values.
  double find_td_errors(const Transitions& steps, ConstMatrixView next, std::span<float> sizes);
  /// After that: returns the sum of the losses times `scale`, and puts its gradient in `at_values`.
  double find_loss(const AnyLoss& loss, const Transitions& steps, double scale);
  /// For each row, takes the gradient of whichever of the first `count` critics values it least, or
  /// with quantiles their mean gradient. Returns the sum of those values.
  double take_judgement(Index count);

  std::vector<Results> critics;
  ConstMatrixView actor_outputs;
  DrawnActions drawn;
  Matrix at_actions;

 private:
  MatrixView pooled_quantiles();
  double take_mean_judgement(Index count);

  std::optional<QuantileOptions> quantiles_;
  Matrix next_;
  Matrix targets_;
};

}  // namespace tandem::detail
