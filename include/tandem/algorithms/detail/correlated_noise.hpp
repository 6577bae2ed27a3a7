#pragma once

#include <cstdint>
#include <vector>

#include "tandem/core/matrix.hpp"
#include "tandem/core/random.hpp"

namespace tandem::detail {

/// Standard normal noise that keeps its direction for a while, for exploring with. It is the sum of
/// white noise and of Ornstein-Uhlenbeck processes that last `steps`, `steps` / 4, and so on. They
/// have equal shares of the variance, which makes it nearly pink (Eberhard et al., 2023).
class CorrelatedNoise {
 public:
  explicit CorrelatedNoise(std::int64_t steps);

  bool white() const { return kept_.empty(); }
  /// What each stream keeps between its steps.
  Index state_size(Index action_size) const { return std::ssize(kept_) * action_size; }
  /// A row for each stream's state, which is all 0 as an episode starts. The view lives until the
  /// next call.
  ConstMatrixView draw(MatrixView states, Index action_size, Random& random);

 private:
  std::vector<double> kept_;  // The share of each process that is left after a step.
  Matrix noise_;
};

}  // namespace tandem::detail
