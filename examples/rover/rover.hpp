#pragma once

#include <cmath>
#include <tandem/tandem.hpp>

/// A rover on a line, which has to reach a beacon and stop there.
class Rover {
 public:
  static tandem::EnvironmentSpec spec() {
    return {
        .observation = tandem::Dict({{"distance", tandem::Box({1})}, {"speed", tandem::Box({1})}}),
        .action = tandem::Dict({{"gear", tandem::Discrete(3, -1)},  // -1, 0 or 1
                                {"throttle", tandem::Box({1}, 0, 1)}})};
  }

  tandem::Sample reset(std::uint64_t seed) {
    distance_ = tandem::Random(seed).uniform(-2, 2);
    speed_ = 0;
    steps_ = 0;
    return sense();
  }

  tandem::Step<tandem::Sample> step(const tandem::Action& action) {
    speed_ = 0.9 * speed_ + 0.3 * action.index("gear") * action.field("throttle")[0];
    distance_ -= 0.1 * speed_;
    const bool parked = std::abs(distance_) < 0.1 && std::abs(speed_) < 0.2;
    return {.observation = sense(),
            .reward = parked ? 1 : -0.05 * std::abs(distance_),
            .terminated = parked,
            .truncated = ++steps_ == 100};
  }

 private:
  tandem::Sample sense() { return seen_.set("distance", distance_).set("speed", speed_); }

  tandem::Sample seen_{spec().observation};
  double distance_ = 0;
  double speed_ = 0;
  int steps_ = 0;
};
