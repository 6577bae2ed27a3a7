#include "tandem/models/detail/critic_scratch.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tandem::detail {

void CriticScratch::take_least_target(std::span<float> least) const {
  std::ranges::fill(least, std::numeric_limits<float>::infinity());
  for (const Results& each : critics) {
    for (Index row = 0; row < std::ssize(least); ++row)
      least[row] = std::min(each.targets(row, 0), least[row]);
  }
}

double CriticScratch::find_td_errors(const Transitions& steps, std::span<const float> next,
                                     std::span<float> sizes) {
  const float share = 1 / static_cast<float>(critics.size());
  double total = 0;
  for (Results& each : critics) {
    each.at_values.resize(std::ssize(next), 1);
    const std::span<float> errors = each.at_values.flat();
    for (Index row = 0; row < std::ssize(next); ++row) {
      errors[row] = each.values(row, 0) - (steps.rewards[row] + steps.discounts[row] * next[row]);
      sizes[row] += std::abs(errors[row]) * share;
      total += each.values(row, 0);
    }
  }
  return total;
}

double CriticScratch::take_least_judgement(Index count) {
  at_actions.resize(critics.front().at_actions.rows(), critics.front().at_actions.columns());
  double total = 0;
  for (Index row = 0; row < at_actions.rows(); ++row) {
    const Results& least =
        *std::ranges::min_element(critics.begin(), critics.begin() + count, {},
                                  [&](const Results& each) { return each.values(row, 0); });
    copy_row(least.at_actions.row(row), at_actions.row(row).data());
    total += least.values(row, 0);
  }
  return total;
}

}  // namespace tandem::detail
