#pragma once

#include <array>
#include <cstdint>

#include "tandem/env/environment.hpp"

namespace tandem {

/// Pendulum-v1 as Gymnasium defines it: swing a rod up and hold it there with a torque within
/// [-2, 2], for 200 steps. Each step costs its distance from upright rest.
class Pendulum {
 public:
  /// Angle from upright, angular velocity.
  using State = std::array<double, 2>;
  /// Cosine and sine of the angle, angular velocity.
  using Observation = std::array<float, 3>;

  static EnvironmentSpec spec();
  Observation reset(std::uint64_t seed);
  Step<Observation> step(const Action& action);

  const State& state() const { return state_; }
  /// Starts an episode from a chosen state.
  Observation reset_to(const State& state);

  std::vector<std::byte> save_state() const;
  void load_state(std::span<const std::byte> state);

 private:
  Observation observe();

  State state_{};
  double sine_ = 0;  // Of the angle, kept from the last observation.
  int steps_ = 0;
};

}  // namespace tandem
