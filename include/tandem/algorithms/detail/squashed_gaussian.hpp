#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "tandem/agent/exploration.hpp"
#include "tandem/math/detail/kernels.hpp"
#include "tandem/math/distributions.hpp"

namespace tandem::detail {

/// A batch of reparameterised draws from a policy whose outputs are the means and then the
/// log-deviations of squashed Gaussians: u = mean + deviation * noise, and the action is tanh(u).
class SquashedActions {
 public:
  void draw(ConstMatrixView outputs, Random& random) {
    const Index size = outputs.columns() / 2;
    outputs_.assign(outputs);
    offsets_.assign(outputs.column_range(size, size));
    for (float& log_deviation : offsets_.flat())
      log_deviation = std::clamp(log_deviation, lowest, highest);
    log_probs_.assign(outputs.rows(), -half_log_two_pi * static_cast<float>(size));
    subtract_rows(offsets_);
    apply(Function::exp, offsets_);

    actions_.resize(outputs.rows(), size);
    for (Index row = 0; row < outputs.rows(); ++row) {
      for (Index i = 0; i < size; ++i) {
        const auto noise = static_cast<float>(random.normal());
        offsets_(row, i) *= noise;
        actions_(row, i) = outputs(row, i) + offsets_(row, i);
        log_probs_[row] -= noise * noise / 2;
      }
    }
    log_derivatives_.assign(actions_);
    apply(Function::log_tanh_derivative, log_derivatives_);
    subtract_rows(log_derivatives_);
    apply(Function::tanh, actions_);
  }

  ConstMatrixView actions() const { return actions_; }
  std::span<const float> log_probs() const { return log_probs_; }
  /// An estimate of the rows' mean.
  double entropy() const {
    return -std::accumulate(log_probs_.begin(), log_probs_.end(), 0.0) /
           static_cast<double>(log_probs_.size());
  }

  /// The gradient at the outputs, from the one at the actions and each log-probability's weight.
  ConstMatrixView gradient(ConstMatrixView at_actions, float log_prob_weight) {
    const Index size = actions_.columns();
    gradient_.resize(actions_.rows(), 2 * size);
    for (Index row = 0; row < actions_.rows(); ++row) {
      for (Index i = 0; i < size; ++i) {
        const float action = actions_(row, i);
        const float at_u =
            at_actions(row, i) * (1 - action * action) + 2 * log_prob_weight * action;
        const bool clamped = outputs_(row, size + i) < lowest || outputs_(row, size + i) > highest;
        gradient_(row, i) = at_u;
        gradient_(row, size + i) = clamped ? 0 : at_u * offsets_(row, i) - log_prob_weight;
      }
    }
    return gradient_;
  }

 private:
  static constexpr float lowest = -20;
  static constexpr float highest = 2;

  static void apply(Function function, Matrix& values) {
    kernels().apply(function, std::ssize(values.flat()), values.flat().data());
  }

  void subtract_rows(ConstMatrixView terms) {
    for (Index i = 0; i < terms.columns(); ++i) {
      for (Index row = 0; row < terms.rows(); ++row) log_probs_[row] -= terms(row, i);
    }
  }

  Matrix outputs_;
  Matrix offsets_;  // Of each u from its mean.
  Matrix log_derivatives_;
  Matrix actions_;
  std::vector<float> log_probs_;
  Matrix gradient_;
};

/// Random actions during the warm-up, and then draws from the squashed Gaussians.
class SampleSquashedGaussian final : public Exploration {
 public:
  explicit SampleSquashedGaussian(std::int64_t warmup_steps) : warmup_steps_(warmup_steps) {}

  void choose(ActionBatch& batch, Random& random) override {
    if (batch.steps() < warmup_steps_) {
      for (Index row = 0; row < batch.size(); ++row) batch.act_uniformly(row, random);
      return;
    }
    drawn_.draw(batch.outputs(), random);
    copy_rows(drawn_.actions(), batch.actions());
  }

 private:
  std::int64_t warmup_steps_;
  SquashedActions drawn_;
};

}  // namespace tandem::detail
