#include "tandem/math/detail/drawn_actions.hpp"

#include <algorithm>

#include "tandem/math/detail/kernels.hpp"
#include "tandem/math/distributions.hpp"

namespace tandem::detail {
namespace {

void apply_to_all(Function function, Matrix& values) {
  kernels().apply(function, std::ssize(values.flat()), values.flat().data());
}

}  // namespace

void DrawnActions::draw(ConstMatrixView outputs, ConstMatrixView noise) {
  const Index size = actions_.columns();
  log_deviations_.assign(outputs.column_range(size, outputs.columns() - size));
  if (outputs.columns() > size) return draw_squashed(outputs, noise);
  log_probs_.assign(outputs.rows(), 0);
  copy_rows(outputs, actions_);
  apply_to_all(Function::tanh, actions_);
  for (Index i = 0; i < noise.columns(); ++i) {
    for (Index row = 0; row < noise.rows(); ++row)
      actions_(row, i) = std::clamp(actions_(row, i) + noise(row, i), -1.0F, 1.0F);
  }
}

void DrawnActions::draw_squashed(ConstMatrixView outputs, ConstMatrixView noise) {
  const Index size = actions_.columns();
  offsets_.assign(log_deviations_);
  for (float& log_deviation : offsets_.flat())
    log_deviation = std::clamp(log_deviation, least_log_deviation, most_log_deviation);
  log_probs_.assign(outputs.rows(), -half_log_two_pi * static_cast<float>(size));
  subtract_rows(offsets_);
  apply_to_all(Function::exp, offsets_);
  for (Index i = 0; i < size; ++i) {
    for (Index row = 0; row < outputs.rows(); ++row) {
      offsets_(row, i) *= noise(row, i);
      actions_(row, i) = outputs(row, i) + offsets_(row, i);
      log_probs_[row] -= noise(row, i) * noise(row, i) / 2;
    }
  }
  log_derivatives_.assign(actions_);
  apply_to_all(Function::log_tanh_derivative, log_derivatives_);
  subtract_rows(log_derivatives_);
  apply_to_all(Function::tanh, actions_);
}

void DrawnActions::subtract_rows(ConstMatrixView terms) {
  for (Index i = 0; i < terms.columns(); ++i) {
    for (Index row = 0; row < terms.rows(); ++row) log_probs_[row] -= terms(row, i);
  }
}

ConstMatrixView DrawnActions::gradient(ConstMatrixView at_actions, float log_prob_weight) {
  const Index size = actions_.columns();
  const bool stochastic = log_deviations_.columns() > 0;
  gradient_.resize(actions_.rows(), size + log_deviations_.columns());
  for (Index i = 0; i < size; ++i) {
    for (Index row = 0; row < actions_.rows(); ++row) {
      const float action = actions_(row, i);
      float& at_mean = gradient_(row, i) = at_actions(row, i) * (1 - action * action);
      if (!stochastic) continue;
      at_mean += 2 * log_prob_weight * action;
      const float log_deviation = log_deviations_(row, i);
      const bool limited =
          log_deviation < least_log_deviation || log_deviation > most_log_deviation;
      gradient_(row, size + i) = limited ? 0 : at_mean * offsets_(row, i) - log_prob_weight;
    }
  }
  return gradient_;
}

void draw_normal(Matrix& noise, Index rows, Index columns, Random& random) {
  noise.resize(rows, columns);
  for (float& value : noise.flat()) value = static_cast<float>(random.normal());
}

}  // namespace tandem::detail
