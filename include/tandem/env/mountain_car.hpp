#pragma once

#include <cstdint>

#include "tandem/env/detail/classic_task.hpp"

namespace tandem {
namespace detail {

/// A car in a valley, too weak to drive straight up to the flag on the right.
class Valley : public ClassicTask<Valley, 2, 2> {
 public:
  Observation reset(std::uint64_t seed);
  void draw_frame(Canvas& canvas) const;

 protected:
  struct Rules {
    double flag;
    std::uint32_t time_limit;
  };

  static Space observation_space();
  /// The reward is left to the caller.
  Step<Observation> drive(double acceleration, Rules rules);

 private:
  friend ClassicTask;
  Observation observe() const;
};

}  // namespace detail

/// MountainCar-v0 as Gymnasium defines it: push left (0), not at all (1) or right (2). Each step
/// costs 1, for at most 200. The state, and the observation: position, velocity.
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
