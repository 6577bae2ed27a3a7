// The tandem command, with tasks in awkward units. `./dev verify auto` trains on them.

#include <array>
#include <tandem/tandem.hpp>

namespace {

using namespace tandem;

struct Units {
  double observation = 1;
  double reward = 1;
  double action = 1;

  void fields(Fields& table) {
    table.add("observation", observation, "A factor on the observation.", Range::above(0));
    table.add("reward", reward, "A factor on the reward.", Range::above(0));
    table.add("action", action, "A factor on the action's bounds.", Range::above(0));
  }
};

struct ScaledPendulum {
  Units units;
  Pendulum task{};

  EnvironmentSpec spec() const { return {Box({3}), Box({1}, -2 * units.action, 2 * units.action)}; }
  std::array<double, 3> scaled(const auto& seen) const {
    return {seen[0] * units.observation, seen[1] * units.observation, seen[2] * units.observation};
  }
  auto reset(std::uint64_t seed) { return scaled(task.reset(seed)); }
  Step<std::array<double, 3>> step(const Action& action) {
    Action torque(Pendulum::spec().action);
    torque.data()[0] = static_cast<float>(action[0] / units.action);
    const auto made = task.step(torque);
    return {scaled(made.observation), made.reward * units.reward, made.terminated, made.truncated};
  }
};

/// Repeat ten numbers that lie within 1 of 0, under bounds of 100. The best return is 0, and that
/// of always answering 0 is -3.3.
struct Echo {
  Random random{};
  double shown = 0;
  int time = 0;

  static EnvironmentSpec spec() { return {Box({1}, -1, 1), Box({1}, -100, 100)}; }
  double reset(std::uint64_t seed) {
    random = Random(seed);
    time = 0;
    return shown = random.uniform(-1, 1);
  }
  Step<double> step(const Action& action) {
    const double error = action[0] - shown;
    return {shown = random.uniform(-1, 1), -error * error, false, ++time == 10};
  }
};

}  // namespace

int main(int argc, char** argv) {
  Registry registry;
  registry.add_environment("ScaledPendulum",
                           [](const Units& units) { return ScaledPendulum{units}; });
  registry.add_environment("Echo", [] { return Echo(); });
  return run_command(argc, argv, registry);
}
