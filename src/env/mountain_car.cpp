#include "tandem/env/mountain_car.hpp"

#include <algorithm>
#include <cmath>

namespace tandem {
namespace detail {
namespace {

constexpr double left_wall = -1.2;
constexpr double right_wall = 0.6;
constexpr double top_speed = 0.07;

}  // namespace

Space Valley::observation_space() {
  // Rounded first, so that a value at its limit is within the bounds as a float.
  const auto rounded = [](double bound) -> double { return static_cast<float>(bound); };
  return Box({2}, {rounded(left_wall), rounded(-top_speed)},
             {rounded(right_wall), rounded(top_speed)});
}

Valley::Observation Valley::reset(std::uint64_t seed) {
  return reset_to({Random(seed).uniform(-0.6, -0.4), 0});
}

Step<Valley::Observation> Valley::drive(double acceleration, Rules rules) {
  auto& [position, velocity] = state_;
  velocity =
      std::clamp(velocity + acceleration - 0.0025 * std::cos(3 * position), -top_speed, top_speed);
  position = std::clamp(position + velocity, left_wall, right_wall);
  if (position == left_wall) velocity = std::max(velocity, 0.0);
  return {.observation = observe(),
          .terminated = position >= rules.flag && velocity >= 0,
          .truncated = runs_out(rules.time_limit)};
}

Valley::Observation Valley::observe() const {
  return {static_cast<float>(state_[0]), static_cast<float>(state_[1])};
}

}  // namespace detail

EnvironmentSpec MountainCar::spec() {
  return {.observation = observation_space(), .action = Discrete(3)};
}

Step<MountainCar::Observation> MountainCar::step(const Action& action) {
  if (action[0] != 0 && action[0] != 1 && action[0] != 2)
    detail::refuse("MountainCar's action is 0, 1 or 2, not ", action[0]);
  Step<Observation> result = drive(0.001 * (action[0] - 1), {.flag = 0.5, .time_limit = 200});
  result.reward = -1;
  return result;
}

EnvironmentSpec MountainCarContinuous::spec() {
  return {.observation = observation_space(), .action = Box({1}, -1, 1)};
}

Step<MountainCarContinuous::Observation> MountainCarContinuous::step(const Action& action) {
  const double force = action[0];
  Step<Observation> result =
      drive(0.0015 * std::clamp(force, -1.0, 1.0), {.flag = 0.45, .time_limit = 999});
  result.reward = (result.terminated ? 100 : 0) - 0.1 * force * force;
  return result;
}

}  // namespace tandem
