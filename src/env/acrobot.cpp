#include "tandem/env/acrobot.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tandem {
namespace {
namespace acrobot {

using State = Acrobot::State;

constexpr double pi = std::numbers::pi;
constexpr double gravity = 9.8;
constexpr double time_step = 0.2;
constexpr std::array speed_limits{4 * pi, 9 * pi};
constexpr int time_limit = 500;

/// The equations of Sutton and Barto's book. Each link has a mass, a length and a moment of inertia
/// of 1, with its centre of mass half-way along.
State rates(const State& state, double torque) {
  const auto [shoulder, elbow, shoulder_speed, elbow_speed] = state;
  const double sine = std::sin(elbow);
  const double cosine = std::cos(elbow);

  // The symmetric mass matrix, and the forces on the two joints.
  const double upper = 3.5 + cosine;
  const double coupling = 1.25 + cosine / 2;
  const double lower = 1.25;
  const double lower_weight = gravity / 2 * std::sin(shoulder + elbow);
  const double on_shoulder = sine * elbow_speed * (elbow_speed / 2 + shoulder_speed) -
                             1.5 * gravity * std::sin(shoulder) - lower_weight;
  const double on_elbow = torque - sine * shoulder_speed * shoulder_speed / 2 - lower_weight;

  const double determinant = upper * lower - coupling * coupling;
  return {shoulder_speed, elbow_speed, (lower * on_shoulder - coupling * on_elbow) / determinant,
          (upper * on_elbow - coupling * on_shoulder) / determinant};
}

State moved(State state, const State& rate, double time) {
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += time * rate[i];
  return state;
}

/// One step of the classic Runge-Kutta method.
State integrate(const State& start, double torque) {
  State end = start;
  State rate{};
  for (const auto& [reach, weight] : {std::pair{0.0, 1}, {0.5, 2}, {0.5, 2}, {1.0, 1}}) {
    rate = rates(moved(start, rate, reach * time_step), torque);
    end = moved(end, rate, weight * time_step / 6);
  }
  return end;
}

}  // namespace acrobot
}  // namespace

EnvironmentSpec Acrobot::spec() {
  const auto [first, second] = acrobot::speed_limits;
  // Rounded first, so that a speed at its limit is within the bounds as a float.
  const double upper = static_cast<float>(first);
  const double lower = static_cast<float>(second);
  return {.observation = Box({6}, {-1, -1, -1, -1, -upper, -lower}, {1, 1, 1, 1, upper, lower}),
          .action = Discrete(3)};
}

Acrobot::Observation Acrobot::reset(std::uint64_t seed) {
  Random random(seed);
  State start{};
  for (double& value : start) value = random.uniform(-0.1, 0.1);
  return reset_to(start);
}

Step<Acrobot::Observation> Acrobot::step(const Action& action) {
  if (action[0] != 0 && action[0] != 1 && action[0] != 2)
    detail::refuse("Acrobot's action is 0, 1 or 2, not ", action[0]);
  state_ = acrobot::integrate(state_, action[0] - 1);
  for (std::size_t joint = 0; joint < 2; ++joint) {
    const double limit = acrobot::speed_limits[joint];
    state_[joint] = std::remainder(state_[joint], 2 * acrobot::pi);
    state_[2 + joint] = std::clamp(state_[2 + joint], -limit, limit);
  }
  const bool high = -std::cos(state_[0]) - std::cos(state_[0] + state_[1]) > 1;
  return {.observation = observe(),
          .reward = high ? 0.0 : -1.0,
          .terminated = high,
          .truncated = runs_out(acrobot::time_limit)};
}

Acrobot::Observation Acrobot::observe() const {
  const auto [shoulder, elbow, shoulder_speed, elbow_speed] = state_;
  Observation values{};
  Values({std::cos(shoulder), std::sin(shoulder), std::cos(elbow), std::sin(elbow), shoulder_speed,
          elbow_speed})
      .copy_to(values);
  return values;
}

}  // namespace tandem
