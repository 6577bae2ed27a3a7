#pragma once

#include <cstdint>

#include "tandem/env/detail/classic_task.hpp"

namespace tandem {

/// Pendulum-v1 as Gymnasium defines it: swing a rod up and hold it there with a torque within
/// [-2, 2], for 200 steps. Each step costs its distance from upright rest.
///
/// The state: the angle from upright, and the angular velocity. The observation: the cosine and the
/// sine of that angle, and that velocity.
class Pendulum : public detail::ClassicTask<Pendulum, 2, 3> {
 public:
  static EnvironmentSpec spec();
  Observation reset(std::uint64_t seed);
  Step<Observation> step(const Action& action);
  void draw_frame(Canvas& canvas) const;

 private:
  friend ClassicTask;
  Observation observe();

  double sine_ = 0;  // Of the angle, kept from the last observation.
};

}  // namespace tandem
