#pragma once

#include <span>
#include <vector>

#include "tandem/core/matrix.hpp"
#include "tandem/core/random.hpp"

namespace tandem::detail {

/// A batch of an actor's actions within [-1, 1], as a function of its outputs and of given noise.
///
/// - A deterministic actor has an output for each element, and acts clamp(tanh(output) + noise).
///   Its noise may be empty.
/// - A stochastic one gives the means and then the log-deviations of squashed Gaussians, and acts
///   tanh(mean + deviation * noise).
class DrawnActions {
 public:
  static constexpr float least_log_deviation = -20;
  static constexpr float most_log_deviation = 2;

  /// Gives `actions` its shape, and leaves it unfilled.
  void resize(Index rows, Index size) { actions_.resize(rows, size); }
  /// After `resize`.
  void draw(ConstMatrixView outputs, ConstMatrixView noise);

  MatrixView actions() { return actions_; }
  /// They are 0 for a deterministic actor.
  std::span<const float> log_probs() const { return log_probs_; }

  /// The gradient at the outputs, from the one at the actions and each log-probability's weight. A
  /// deterministic actor must have had no noise.
  ConstMatrixView gradient(ConstMatrixView at_actions, float log_prob_weight);

 private:
  void draw_squashed(ConstMatrixView outputs, ConstMatrixView noise);
  void subtract_rows(ConstMatrixView terms);

  Matrix log_deviations_;  // Before they are limited. A deterministic actor has none.
  Matrix offsets_;         // From the means, before the tanh.
  Matrix log_derivatives_;
  Matrix actions_;
  std::vector<float> log_probs_;
  Matrix gradient_;
};

/// Fills `noise`, in that shape, with standard normal numbers.
void draw_normal(Matrix& noise, Index rows, Index columns, Random& random);

}  // namespace tandem::detail
