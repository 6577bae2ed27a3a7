#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/env/environment.hpp"

namespace tandem {

/// Acrobot-v1 as Gymnasium defines it: two links hang from a pivot, and a torque of -1 (action 0),
/// none (1) or 1 (2) at the joint between them has to swing the tip a link's length above the
/// pivot. Each step before that costs 1, for at most 500.
class Acrobot {
 public:
  /// The first link's angle from hanging, the second's from the first, and their velocities.
  using State = std::array<double, 4>;
  /// The cosine and the sine of each angle, then the velocities.
  using Observation = std::array<float, 6>;

  static EnvironmentSpec spec();
  Observation reset(std::uint64_t seed);
  Step<Observation> step(const Action& action);

  const State& state() const { return state_; }
  /// Starts an episode from a chosen state.
  Observation reset_to(const State& state);

  std::vector<std::byte> save_state() const;
  void load_state(std::span<const std::byte> state);

 private:
  Observation observation() const;

  State state_{};
  int steps_ = 0;
};

}  // namespace tandem
