#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tandem/agent/detail/driver.hpp"
#include "tandem/algorithms/noise.hpp"

namespace tandem::detail {

inline void choose_uniformly(MatrixView actions, Random& random) {
  for (Index row = 0; row < actions.rows(); ++row) {
    for (float& action : actions.row(row)) action = static_cast<float>(random.uniform(-1, 1));
  }
}

class NoisyActor final : public Exploration {
 public:
  template <class Options>
  NoisyActor(const PolicySpec& spec, const Options& options)
      : noise_(options.noise),
        warmup_steps_(options.warmup_steps),
        size_(spec.environment.action.size()) {}

  Index memory_size() const override { return size_; }

  void choose(Actor& actor, const Decisions& batch, Random& random) override {
    if (batch.steps < warmup_steps_) {
      choose_uniformly(batch.records, random);
      return;
    }
    const ConstMatrixView outputs = actor.outputs(batch.observations, batch.states);
    const double kept = 1 - pull_of(noise_);
    const double spread = noise_.sigma.at(batch.steps) * std::sqrt(time_step_of(noise_));
    for (Index row = 0; row < outputs.rows(); ++row) {
      actor.heads().mode(outputs.row(row), {}, batch.records.row(row));
      for (Index i = 0; i < size_; ++i) {
        float& noise = batch.memory(row, i);
        noise = static_cast<float>(kept * noise + spread * random.normal());
        batch.records(row, i) = std::clamp(batch.records(row, i) + noise, -1.0F, 1.0F);
      }
    }
  }

 private:
  NoiseOptions noise_;
  std::int64_t warmup_steps_;
  Index size_;
};

}  // namespace tandem::detail
