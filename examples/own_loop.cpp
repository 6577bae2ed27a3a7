// A simulator that owns its loop and knows nothing of Tandem: a drone learns to hover at height 0.

#include <array>
#include <cmath>
#include <iostream>
#include <span>
#include <tandem/tandem.hpp>

namespace {

class Drone {
 public:
  std::array<double, 2> state() const { return {height_, speed_}; }
  double reward() const { return 1 - std::abs(height_) / ceiling; }
  bool crashed() const { return std::abs(height_) > ceiling; }
  bool timed_out() const { return ticks_ == flight_ticks; }

  void step(std::span<const float> thrust) {
    speed_ += (thrust[0] - gravity) * tick;
    height_ += speed_ * tick;
    ++ticks_;
  }
  void relaunch() {
    height_ = std::sin(++flights_);
    speed_ = 0;
    ticks_ = 0;
  }

 private:
  static constexpr double gravity = 9.8;
  static constexpr double tick = 0.05;
  static constexpr double ceiling = 2;
  static constexpr int flight_ticks = 100;

  double height_ = 0;
  double speed_ = 0;
  int ticks_ = 0;
  int flights_ = 0;
};

}  // namespace

int main() {
  Drone sim;
  tandem::Ddpg agent({.observation = tandem::Box({2}), .action = tandem::Box({1}, 0, 15)},
                     {.gamma = 0.95});
  for (int frame = 0; frame < 15'000; ++frame) {
    sim.step(agent.act(sim.state()));
    agent.observe({.reward = sim.reward(),
                   .next_observation = sim.state(),
                   .terminated = sim.crashed(),
                   .truncated = sim.timed_out()});
    agent.update();  // Whatever learning is due.
    if (sim.crashed() || sim.timed_out()) sim.relaunch();
  }

  tandem::Policy policy = agent.policy();
  for (sim.relaunch(); !sim.crashed() && !sim.timed_out();) sim.step(policy.act(sim.state()));
  std::cout << "The drone ends its flight at height " << sim.state()[0] << '\n';
  return std::abs(sim.state()[0]) < 0.25 ? 0 : 1;
}
