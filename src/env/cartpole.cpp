#include "tandem/env/cartpole.hpp"

#include <cmath>
#include <numbers>

namespace tandem {
namespace {
namespace cart_pole {

constexpr double gravity = 9.8;
constexpr double pole_mass = 0.1;
constexpr double total_mass = 1.1;
constexpr double half_length = 0.5;
constexpr double push = 10;
constexpr double time_step = 0.02;
constexpr double track_limit = 2.4;
constexpr double angle_limit = 12 * std::numbers::pi / 180;
constexpr int time_limit = 500;

}  // namespace cart_pole
}  // namespace

EnvironmentSpec CartPole::spec() {
  using namespace cart_pole;
  constexpr double any = detail::infinity;
  // Rounded to the nearest float, as Gymnasium's are, so that one policy serves both.
  constexpr double wide = static_cast<float>(2 * track_limit);
  constexpr double steep = static_cast<float>(2 * angle_limit);
  return {.observation = Box({4}, {-wide, -any, -steep, -any}, {wide, any, steep, any}),
          .action = Discrete(2)};
}

CartPole::Observation CartPole::reset(std::uint64_t seed) {
  Random random(seed);
  State start{};
  for (double& value : start) value = random.uniform(-0.05, 0.05);
  return reset_to(start);
}

Step<CartPole::Observation> CartPole::step(const Action& action) {
  using namespace cart_pole;
  if (action[0] != 0 && action[0] != 1)
    detail::refuse("CartPole's action is 0 or 1, not ", action[0]);
  auto& [position, velocity, angle, spin] = state_;
  const double sine = std::sin(angle);
  const double cosine = std::cos(angle);
  const double moment = pole_mass * half_length;
  const double drive = ((action[0] == 1 ? push : -push) + moment * spin * spin * sine) / total_mass;
  const double angular_acceleration =
      (gravity * sine - cosine * drive) /
      (half_length * (4.0 / 3 - pole_mass * cosine * cosine / total_mass));

  position += time_step * velocity;
  velocity += time_step * (drive - moment * angular_acceleration * cosine / total_mass);
  angle += time_step * spin;
  spin += time_step * angular_acceleration;
  return {.observation = observe(),
          .reward = 1,
          .terminated = std::abs(position) > track_limit || std::abs(angle) > angle_limit,
          .truncated = runs_out(time_limit)};
}

CartPole::Observation CartPole::observe() const {
  Observation values{};
  Values(state_).copy_to(values);
  return values;
}

}  // namespace tandem
