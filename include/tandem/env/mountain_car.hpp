#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/env/environment.hpp"

namespace tandem {
namespace detail {

/// A car in a valley, too weak to drive straight up to the flag on the right.
class Valley {
 public:
  /// Position, velocity.
  using State = std::array<double, 2>;
  using Observation = std::array<float, 2>;

  Observation reset(std::uint64_t seed);

  const State& state() const { return state_; }
  /// Starts an episode from a chosen state.
  Observation reset_to(const State& state);

  std::vector<std::byte> save_state() const;
  void load_state(std::span<const std::byte> state);

 protected:
  struct Rules {
    double flag;
    int time_limit;
  };

  static Space observation_space();
  /// The reward is left to the caller.
  Step<Observation> drive(double acceleration, Rules rules);

 private:
  Observation observation() const;

  State state_{};
  std::uint32_t steps_ = 0;
};

}  // namespace detail

/// MountainCar-v0 as Gymnasium defines it: push left (0), not at all (1) or right (2). Each step
/// costs 1, for at most 200.
class MountainCar : public detail::Valley {
 public:
  static EnvironmentSpec spec();
  Step<Observation> step(const Action& action);
};

/// MountainCarContinuous-v0 as Gymnasium defines it: push with a force within [-1, 1], which costs
/// a tenth of its square, for at most 999 steps. The flag pays 100.
class MountainCarContinuous : public detail::Valley {
 public:
  static EnvironmentSpec spec();
  Step<Observation> step(const Action& action);
};

}  // namespace tandem
