#pragma once

#include <cstdint>

#include "tandem/agent/exploration.hpp"
#include "tandem/math/detail/drawn_actions.hpp"

namespace tandem::detail {

/// Random actions during the warm-up, and then draws from the squashed Gaussians.
class SampleSquashedGaussian final : public Exploration {
 public:
  explicit SampleSquashedGaussian(std::int64_t warmup_steps) : warmup_steps_(warmup_steps) {}

  void choose(ActionBatch& batch, Random& random) override {
    if (batch.steps() < warmup_steps_) {
      for (Index row = 0; row < batch.size(); ++row) batch.act_uniformly(row, random);
      return;
    }
    draw_normal(noise_, batch.size(), batch.actions().columns(), random);
    drawn_.resize(noise_.rows(), noise_.columns());
    drawn_.draw(batch.outputs(), noise_);
    copy_rows(drawn_.actions(), batch.actions());
  }

 private:
  std::int64_t warmup_steps_;
  Matrix noise_;
  DrawnActions drawn_;
};

}  // namespace tandem::detail
