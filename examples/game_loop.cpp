// A 60 Hz game whose thousand moths learn, all as one, to fly to their lamps. Moths come and go.
//
//     example_game_loop [background|timed|counted] [FRAMES]
//
// `background` learns on another thread, `timed` until half of each frame is gone, and `counted` a
// fixed number of minibatches a frame, which gives the same run every time.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numeric>
#include <optional>
#include <tandem/tandem.hpp>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Offset = std::array<float, 2>;  // From a moth to its lamp.

constexpr std::size_t moth_count = 1000;
constexpr Seconds frame_time{1.0 / 60};

/// The game's own data, an array for each property.
struct Swarm {
  std::vector<tandem::StreamId> ids = std::vector<tandem::StreamId>(moth_count);
  std::vector<Offset> offsets = std::vector<Offset>(moth_count);
  std::vector<float> rewards = std::vector<float>(moth_count);
  std::vector<bool> arrived = std::vector<bool>(moth_count);
  tandem::StreamId next_id = 0;
  tandem::Random random{1};

  void spawn(std::size_t i) {
    ids[i] = next_id++;
    for (float& axis : offsets[i]) axis = static_cast<float>(random.uniform(-1, 1));
  }

  void fly(const tandem::Matrix& flaps) {
    for (std::size_t i = 0; i < moth_count; ++i) {
      Offset& offset = offsets[i];
      const float before = std::hypot(offset[0], offset[1]);
      for (int axis = 0; axis < 2; ++axis)
        offset[axis] = std::clamp(offset[axis] - flaps(i, axis), -2.0F, 2.0F);
      const float after = std::hypot(offset[0], offset[1]);
      rewards[i] = 10 * (before - after);
      arrived[i] = after < 0.1F;
    }
  }
};

/// Plays a frame, and returns how many moths reached their lamps.
int play(Swarm& swarm, tandem::Agent& agent) {
  swarm.fly(agent.act_batch(swarm.ids, swarm.offsets));
  agent.observe_batch(
      swarm.ids,
      {.rewards = swarm.rewards, .next_observations = swarm.offsets, .terminated = swarm.arrived});
  int arrivals = 0;
  for (std::size_t i = 0; i < moth_count; ++i) {
    const bool eaten = swarm.random.below(200) == 0;
    if (eaten) agent.end(swarm.ids[i]);  // Not the moth's doing, so its episode just stops.
    if (eaten || swarm.arrived[i]) swarm.spawn(i);
    arrivals += swarm.arrived[i] ? 1 : 0;
  }
  return arrivals;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "background";
  const int frames = argc > 2 ? std::stoi(argv[2]) : 600;
  if ((mode != "background" && mode != "timed" && mode != "counted") || frames < 120) {
    std::cerr << "usage: example_game_loop [background|timed|counted] [FRAMES, from 120]\n";
    return 2;
  }

  tandem::Ppo agent({.observation = tandem::Box({2}), .action = tandem::Box({2}, -0.05, 0.05)},
                    {.gamma = 0.9,
                     .learning_rate = 1e-3,
                     .batch_size = 256,
                     .rollout_steps = 8 * moth_count,
                     .epochs = 2});
  agent.set_log([](tandem::LogLevel, std::string_view message) {
    std::cerr << "tandem: " << message << '\n';
  });
  std::optional<tandem::BackgroundLearner> learner;
  if (mode == "background") learner.emplace(agent);

  Swarm swarm;
  for (std::size_t i = 0; i < moth_count; ++i) swarm.spawn(i);
  std::vector<int> arrivals;
  std::vector<double> busy;
  for (int frame = 0; frame < frames; ++frame) {
    const Clock::time_point start = Clock::now();
    arrivals.push_back(play(swarm, agent));
    if (mode == "timed") agent.update({.time = start + frame_time / 2 - Clock::now()});
    if (mode == "counted") agent.update({.minibatches = 10});
    busy.push_back(Seconds(Clock::now() - start).count());
    std::this_thread::sleep_until(start + frame_time);
  }

  std::ranges::sort(busy);
  const int first = std::accumulate(arrivals.begin(), arrivals.begin() + 20, 0);
  const int last = std::accumulate(arrivals.end() - 20, arrivals.end(), 0);
  std::cout << "Arrivals in 20 frames: " << first << " at first, " << last << " at the end, after "
            << agent.updates() << " updates.\nWork in a frame: median " << 1e3 * busy[frames / 2]
            << " ms, longest " << 1e3 * busy.back() << " ms. Frames missed: "
            << busy.end() - std::ranges::upper_bound(busy, frame_time.count()) << " of " << frames
            << ".\n";
  // Flying straight at top speed, about 1,500 would arrive.
  return last > 900 ? 0 : 1;
}
