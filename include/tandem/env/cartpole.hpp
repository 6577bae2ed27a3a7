#pragma once

#include <cstdint>

#include "tandem/env/detail/classic_task.hpp"

namespace tandem {

/// CartPole-v1 as Gymnasium defines it: push a cart left (0) or right (1) to keep a pole upright.
/// Each step pays 1, for at most 500.
///
/// The state, and the observation: position, velocity, angle, angular velocity.
class CartPole : public detail::ClassicTask<CartPole, 4, 4> {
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
