#pragma once

#include <optional>

#include "tandem/math/detail/kernels.hpp"
#include "tandem/nn/optimizers.hpp"

namespace tandem::detail {

/// A stock rule as a case of the general update, and which arrays of the state hold its moments.
struct StockStep {
  static constexpr int absent = -1;

  MomentStep step{};
  int first = absent;
  int second = absent;
};

/// Empty for the user's own rule.
std::optional<StockStep> stock_step(const AnyOptimizer& optimizer, double learning_rate,
                                    std::int64_t count);

void update_on_host(const AnyOptimizer& optimizer, const OptimizerStep& step, const Kernels& set);

}  // namespace tandem::detail
