#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "tandem/agent/exploration.hpp"
#include "tandem/algorithms/detail/correlated_noise.hpp"
#include "tandem/math/detail/drawn_actions.hpp"

namespace tandem::detail {

/// Random actions during the warm-up, and then draws from the squashed Gaussians.
class SampleSquashedGaussian final : public Exploration {
 public:
  SampleSquashedGaussian(std::int64_t warmup_steps, std::int64_t noise_steps)
      : warmup_steps_(warmup_steps), noise_(noise_steps) {}

  Index episode_state_size(Index action_size) const override {
    return noise_.state_size(action_size);
  }

  void choose(ActionBatch& batch, Random& random) override {
    const bool warming_up = batch.steps() < warmup_steps_;
    if (warming_up && noise_.white()) {
      for (Index row = 0; row < batch.size(); ++row) batch.act_uniformly(row, random);
      return;
    }
    const ConstMatrixView noise =
        noise_.draw(batch.episode_state(), batch.actions().columns(), random);
    if (warming_up) return make_uniform(noise, batch.actions());
    drawn_.resize(noise.rows(), noise.columns());
    drawn_.draw(batch.outputs(), noise);
    copy_rows(drawn_.actions(), batch.actions());
  }

 private:
  /// Over [-1, 1], and as correlated as the noise.
  static void make_uniform(ConstMatrixView noise, MatrixView actions) {
    for (Index row = 0; row < noise.rows(); ++row) {
      for (Index i = 0; i < noise.columns(); ++i)
        actions(row, i) = std::erf(noise(row, i) / std::numbers::sqrt2_v<float>);
    }
  }

  std::int64_t warmup_steps_;
  CorrelatedNoise noise_;
  DrawnActions drawn_;
};

}  // namespace tandem::detail
