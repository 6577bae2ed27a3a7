#pragma once

#include <span>

#include "tandem/core/matrix.hpp"

namespace tandem {

/// Steps to learn from, a row each, in any order.
struct Transitions {
  ConstMatrixView observations{};
  /// As the learner counts them: a choice numbered from 0, or a real number within [-1, 1].
  ConstMatrixView actions{};
  std::span<const float> rewards{};
  /// What the value of the next observation is worth: gamma, or 0 after termination.
  std::span<const float> discounts{};
  ConstMatrixView next_observations{};
  /// Each row's weight in the loss. Empty means 1.
  std::span<const float> weights{};
};

}  // namespace tandem
