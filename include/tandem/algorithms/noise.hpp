#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tandem/core/schedule.hpp"

namespace tandem {

enum class NoiseType : std::uint8_t { gaussian, ornstein_uhlenbeck };
constexpr std::array<std::string_view, 2> names_of(NoiseType /*type*/) {
  return {"gaussian", "ornstein_uhlenbeck"};
}

/// Noise on a deterministic policy's actions, in units where each axis spans [-1, 1]. Each step,
/// Ornstein-Uhlenbeck noise x becomes x - theta * dt * x + sigma * sqrt(dt) * N(0, 1). It is kept
/// for each stream, and starts every episode at 0.
struct NoiseOptions {
  NoiseType type = NoiseType::gaussian;
  Schedule sigma = 0.1;
  std::optional<double> theta{};
  std::optional<double> dt{};

  void fields(Fields& table);
};

namespace detail {

inline double time_step_of(const NoiseOptions& noise) {
  return noise.type == NoiseType::gaussian ? 1 : noise.dt.value_or(0.01);
}
/// The share of the last step's noise that is forgotten.
inline double pull_of(const NoiseOptions& noise) {
  return noise.type == NoiseType::gaussian ? 1 : noise.theta.value_or(0.15) * time_step_of(noise);
}

}  // namespace detail

inline void NoiseOptions::fields(Fields& table) {
  table.add("type", type, "gaussian, or ornstein_uhlenbeck where momentum has to build up.");
  table.add("sigma", sigma, "The deviation, where each axis spans [-1, 1].", Range::at_least(0));
  table.add("theta", theta, "Ornstein-Uhlenbeck: the pull towards 0. Unset: 0.15.",
            Range::at_least(0));
  table.add("dt", dt, "Ornstein-Uhlenbeck: the time step. Unset: 0.01.", Range::above(0));
  if (type == NoiseType::gaussian && (theta || dt)) {
    table.refuse("has theta or dt, which need the type ornstein_uhlenbeck");
  }
  if (detail::pull_of(*this) > 1) table.refuse("has theta * dt above 1, which would overshoot 0");
}

}  // namespace tandem
