#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tandem/algorithms/detail/roles.hpp"
#include "tandem/core/schedule.hpp"

namespace tandem {

enum class NoiseType : std::uint8_t { gaussian, ornstein_uhlenbeck };
constexpr std::array<std::string_view, 2> names_of(NoiseType /*type*/) {
  return {"gaussian", "ornstein_uhlenbeck"};
}

/// Noise on a deterministic actor's actions, in units where each axis spans [-1, 1]. Each step,
/// Ornstein-Uhlenbeck noise x becomes x - theta * dt * x + sigma * sqrt(dt) * N(0, 1). It is kept
/// for each stream, and starts every episode at 0.
struct NoiseOptions {
  NoiseType type = NoiseType::gaussian;
  Schedule sigma = 0.1;
  std::optional<double> theta{};
  std::optional<double> dt{};

  void fields(Fields& table) {
    table.add("type", type, "gaussian, or ornstein_uhlenbeck where momentum has to build up.");
    table.add("sigma", sigma, "The deviation, where each axis spans [-1, 1].", Range::at_least(0));
    table.add("theta", theta, "Ornstein-Uhlenbeck: the pull towards 0. Unset: 0.15.",
              Range::at_least(0));
    table.add("dt", dt, "Ornstein-Uhlenbeck: the time step. Unset: 0.01.", Range::above(0));
    if (type == NoiseType::gaussian && (theta || dt)) {
      table.refuse("has theta or dt, which need the type ornstein_uhlenbeck");
    }
    if (pull() > 1) table.refuse("has theta * dt above 1, which would overshoot 0");
  }

  double time_step() const { return type == NoiseType::gaussian ? 1 : dt.value_or(0.01); }
  /// The share of the last step's noise that is forgotten.
  double pull() const {
    return type == NoiseType::gaussian ? 1 : theta.value_or(0.15) * time_step();
  }
};

namespace detail {

inline void choose_uniformly(MatrixView actions, Random& random) {
  for (Index row = 0; row < actions.rows(); ++row) {
    for (float& action : actions.row(row)) action = static_cast<float>(random.uniform(-1, 1));
  }
}

class NoisyActor final : public Explorer {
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
    const double kept = 1 - noise_.pull();
    const double spread = noise_.sigma.at(batch.steps) * std::sqrt(noise_.time_step());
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

}  // namespace detail
}  // namespace tandem
