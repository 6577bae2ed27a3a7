#pragma once

#include <cstdint>

#include "tandem/env/detail/classic_task.hpp"

namespace tandem {

/// Acrobot-v1 as Gymnasium defines it: two links hang from a pivot, and a torque of -1 (action 0),
/// none (1) or 1 (2) at the joint between them has to swing the tip a link's length above the
/// pivot. Each step before that costs 1, for at most 500.
///
/// The state: the first link's angle from hanging, the second's from the first, and their
/// velocities. The observation: the cosine and the sine of each angle, then the velocities.
class Acrobot : public detail::ClassicTask<Acrobot, 4, 6> {
 public:
  static EnvironmentSpec spec();
  Observation reset(std::uint64_t seed);
  Step<Observation> step(const Action& action);
  void draw_frame(Canvas& canvas) const;

 private:
  friend ClassicTask;
  Observation observe() const;
};

}  // namespace tandem
