#include "tandem/env/pendulum.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tandem {
namespace {
namespace pendulum {

constexpr double pi = std::numbers::pi;
constexpr double gravity = 10;  // The rod's mass and length are 1.
constexpr double time_step = 0.05;
constexpr double torque_limit = 2;
constexpr double speed_limit = 8;
constexpr int time_limit = 200;

}  // namespace pendulum
}  // namespace

EnvironmentSpec Pendulum::spec() {
  using namespace pendulum;
  return {.observation = Box({3}, {-1, -1, -speed_limit}, {1, 1, speed_limit}),
          .action = Box({1}, -torque_limit, torque_limit)};
}

Pendulum::Observation Pendulum::reset(std::uint64_t seed) {
  Random random(seed);
  return reset_to({random.uniform(-pendulum::pi, pendulum::pi), random.uniform(-1, 1)});
}

Step<Pendulum::Observation> Pendulum::step(const Action& action) {
  using namespace pendulum;
  auto& [angle, speed] = state_;
  const double torque = std::clamp<double>(action[0], -torque_limit, torque_limit);
  const double lean = angle - 2 * pi * std::floor((angle + pi) / (2 * pi));
  const double cost = lean * lean + 0.1 * speed * speed + 0.001 * torque * torque;

  speed = std::clamp(speed + (1.5 * gravity * sine_ + 3 * torque) * time_step, -speed_limit,
                     speed_limit);
  angle += speed * time_step;
  return {.observation = observe(), .reward = -cost, .truncated = runs_out(time_limit)};
}

Pendulum::Observation Pendulum::observe() {
  const auto [angle, speed] = state_;
  sine_ = std::sin(angle);
  return {static_cast<float>(std::cos(angle)), static_cast<float>(sine_),
          static_cast<float>(speed)};
}

}  // namespace tandem
