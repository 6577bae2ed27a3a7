#include "tandem/models/detail/critic_scratch.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tandem::detail {

MatrixView CriticScratch::next_values() {
  if (quantiles_) return pooled_quantiles();
  next_.resize(critics.front().targets.rows(), 1);
  next_.fill(std::numeric_limits<float>::infinity());
  for (const Results& each : critics) {
    for (Index row = 0; row < next_.rows(); ++row)
      next_(row, 0) = std::min(each.targets(row, 0), next_(row, 0));
  }
  return next_;
}

MatrixView CriticScratch::pooled_quantiles() {
  const Index count = critics.front().targets.columns();
  const Index dropped = dropped_of(quantiles_.value(), std::ssize(critics)) * std::ssize(critics);
  next_.resize(critics.front().targets.rows(), count * std::ssize(critics));
  for (Index i = 0; i < std::ssize(critics); ++i)
    copy_rows(critics[i].targets, next_.view().column_range(i * count, count));
  for (Index row = 0; row < next_.rows(); ++row) without_greatest(next_.row(row), dropped);
  return next_.view().column_range(0, next_.columns() - dropped);
}

double CriticScratch::find_td_errors(const Transitions& steps, ConstMatrixView next,
                                     std::span<float> sizes) {
  const float share = 1 / static_cast<float>(critics.size());
  targets_.resize(next.rows(), next.columns());
  for (Index row = 0; row < next.rows(); ++row) {
    for (Index i = 0; i < next.columns(); ++i)
      targets_(row, i) = steps.rewards[row] + steps.discounts[row] * next(row, i);
  }
  double total = 0;
  for (const Results& each : critics) {
    for (Index row = 0; row < next.rows(); ++row) {
      const float value = mean_of_quantiles(each.values.row(row));
      sizes[row] += std::abs(value - mean_of_quantiles(targets_.row(row))) * share;
      total += value;
    }
  }
  return total;
}

double CriticScratch::find_loss(const AnyLoss& loss, const Transitions& steps, double scale) {
  double total = 0;
  for (Results& each : critics) {
    each.at_values.assign(each.values);
    for (Index row = 0; row < targets_.rows(); ++row) {
      if (quantiles_) {
        total += quantile_loss(loss, each.at_values.row(row), targets_.row(row),
                               steps.weights.empty() ? scale : scale * steps.weights[row]);
      } else {
        each.at_values(row, 0) -= targets_(row, 0);
      }
    }
    if (!quantiles_) total += weighted_loss(loss, each.at_values.flat(), steps.weights, scale);
  }
  return total;
}

double CriticScratch::take_mean_judgement(Index count) {
  const float share = 1 / static_cast<float>(count);
  at_actions.fill(0);
  double total = 0;
  for (const Results& each : std::span(critics).first(count)) {
    for (Index row = 0; row < at_actions.rows(); ++row) {
      for (Index i = 0; i < at_actions.columns(); ++i)
        at_actions(row, i) += share * each.at_actions(row, i);
      total += share * mean_of_quantiles(each.values.row(row));
    }
  }
  return total;
}

double CriticScratch::take_judgement(Index count) {
  at_actions.resize(critics.front().at_actions.rows(), critics.front().at_actions.columns());
  if (quantiles_) return take_mean_judgement(count);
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
