#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "tandem/algorithms/noise.hpp"
#include "tandem/math/bounded_distributions.hpp"

namespace tandem::detail {

/// A batch of reparameterised draws from an actor whose outputs are the means and then the
/// log-deviations of squashed Gaussians.
class SquashedActions {
 public:
  void draw(ConstMatrixView outputs, Random& random) {
    const Index size = outputs.columns() / 2;
    actions_.resize(outputs.rows(), size);
    log_probs_.assign(outputs.rows(), 0);
    draws_.clear();
    for (Index row = 0; row < outputs.rows(); ++row) {
      for (Index i = 0; i < size; ++i) {
        const float log_deviation = std::clamp(outputs(row, size + i), lowest, highest);
        const SquashedGaussian distribution(outputs(row, i), log_deviation);
        const float u = distribution.sample(random);
        actions_(row, i) = SquashedGaussian::squash(u);
        log_probs_[row] += distribution.log_prob(u);
        draws_.push_back({distribution, u, log_deviation != outputs(row, size + i)});
      }
    }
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
    const Draw* next = draws_.data();
    for (Index row = 0; row < actions_.rows(); ++row) {
      for (Index i = 0; i < size; ++i, ++next) {
        const auto both =
            next->distribution.path_gradient(next->u, at_actions(row, i), log_prob_weight);
        gradient_(row, i) = both[0];
        gradient_(row, size + i) = next->clamped ? 0 : both[1];
      }
    }
    return gradient_;
  }

 private:
  static constexpr float lowest = -20;
  static constexpr float highest = 2;

  struct Draw {
    SquashedGaussian distribution;
    float u;
    bool clamped;
  };

  std::vector<Draw> draws_;
  Matrix actions_;
  std::vector<float> log_probs_;
  Matrix gradient_;
};

class SquashedActor final : public Explorer {
 public:
  template <class Options>
  SquashedActor(const PolicySpec& /*spec*/, const Options& options)
      : warmup_steps_(options.warmup_steps) {}

  void choose(Actor& actor, const Decisions& batch, Random& random) override {
    if (batch.steps < warmup_steps_) {
      choose_uniformly(batch.records, random);
      return;
    }
    drawn_.draw(actor.outputs(batch.observations, batch.states), random);
    copy_rows(drawn_.actions(), batch.records);
  }

 private:
  std::int64_t warmup_steps_;
  SquashedActions drawn_;
};

}  // namespace tandem::detail
