#pragma once

// Targets for values, from T consecutive steps. `rewards` and `discounts` have T entries, and
// `discounts[t]` is 0 where step t terminates. `values` has T + 1: the last is the bootstrap.
// Every output has T entries.

#include <algorithm>
#include <span>

#include "tandem/core/detail/text.hpp"
#include "tandem/core/matrix.hpp"

namespace tandem {

/// T consecutive steps: T rewards, T discounts that are 0 at a termination, and T + 1 values.
struct Trajectory {
  std::span<const float> rewards{};
  std::span<const float> discounts{};
  std::span<const float> values{};
};

namespace detail {

template <class... Spans>
Index checked_length(const Trajectory& steps, const Spans&... others) {
  const std::size_t length = steps.rewards.size();
  if (steps.discounts.size() != length || steps.values.size() != length + 1 ||
      ((others.size() != length) || ...)) {
    refuse("a trajectory of ", length, " rewards needs ", length + 1, " values, and ", length,
           " entries in every other array");
  }
  return static_cast<Index>(length);
}

}  // namespace detail

/// The n-step return from each step; it shortens where fewer than `n` steps remain.
inline void n_step_returns(const Trajectory& steps, Index n, std::span<float> returns) {
  const Index length = detail::checked_length(steps, returns);
  if (n < 1) detail::refuse("n is ", n, ", but must be at least 1");
  for (Index t = 0; t < length; ++t) {
    const Index end = t + (std::min)(n, length - t);
    float total = steps.values[end];
    for (Index k = end - 1; k >= t; --k) total = steps.rewards[k] + steps.discounts[k] * total;
    returns[t] = total;
  }
}

/// Generalised advantage estimation (Schulman et al., 2016).
inline void gae(const Trajectory& steps, float lambda, std::span<float> advantages) {
  float later = 0;
  for (Index t = detail::checked_length(steps, advantages) - 1; t >= 0; --t) {
    const float delta =
        steps.rewards[t] + steps.discounts[t] * steps.values[t + 1] - steps.values[t];
    later = advantages[t] = delta + steps.discounts[t] * lambda * later;
  }
}

struct VtraceOptions {
  double lambda = 1;
  double rho_bar = 1;
  double c_bar = 1;
};

/// V-trace (Espeholt et al., 2018). `ratios` are the learner's probability of each action over the
/// behaviour policy's. The advantages already carry the clipped ratio.
inline void vtrace(const Trajectory& steps, std::span<const float> ratios,
                   const VtraceOptions& options, std::span<float> targets,
                   std::span<float> advantages) {
  const Index length = detail::checked_length(steps, ratios, targets, advantages);
  float next_target = steps.values[length];
  for (Index t = length - 1; t >= 0; --t) {
    const auto rho = static_cast<float>((std::min<double>)(options.rho_bar, ratios[t]));
    const auto c =
        static_cast<float>(options.lambda * (std::min<double>)(options.c_bar, ratios[t]));
    const float discount = steps.discounts[t];
    const float delta = steps.rewards[t] + discount * steps.values[t + 1] - steps.values[t];
    advantages[t] = rho * (steps.rewards[t] + discount * next_target - steps.values[t]);
    next_target = targets[t] =
        steps.values[t] + rho * delta + discount * c * (next_target - steps.values[t + 1]);
  }
}

}  // namespace tandem
