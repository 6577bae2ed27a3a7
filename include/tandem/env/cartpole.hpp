#pragma once

#include <array>
#include <cstdint>

#include "tandem/env/environment.hpp"

namespace tandem {

/// CartPole-v1 as Gymnasium defines it: push a cart left (0) or right (1) to keep a pole upright.
/// Each step pays 1, for at most 500.
class CartPole {
 public:
  /// Position, velocity, angle, angular velocity.
  using State = std::array<double, 4>;
  using Observation = std::array<float, 4>;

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
