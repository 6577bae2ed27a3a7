// Many entities that spawn and vanish in the host's own loop. Boats appear along a canal and learn,
// with one shared policy, to row to the dock at position 0.

#include <cmath>
#include <iostream>
#include <tandem/tandem.hpp>
#include <vector>

namespace {

struct Boat {
  tandem::StreamId id = 0;
  float position = 0;

  bool docked() const { return std::abs(position) < 0.1F; }
};

/// Moves every boat by one step, and reports the outcomes to the agent.
void step_boats(std::vector<Boat>& boats, tandem::Agent& agent) {
  std::vector<tandem::StreamId> ids;
  std::vector<float> positions;
  for (const Boat& boat : boats) {
    ids.push_back(boat.id);
    positions.push_back(boat.position);
  }
  const tandem::Matrix actions = agent.act_batch(ids, positions);  // One row for each id.

  std::vector<float> rewards;
  std::vector<bool> docked;
  for (tandem::Index i = 0; i < actions.rows(); ++i) {
    positions[i] = boats[i].position += actions(i, 0);
    rewards.push_back(-std::abs(positions[i]));
    docked.push_back(boats[i].docked());
  }
  agent.observe_batch(ids,
                      {.rewards = rewards, .next_observations = positions, .terminated = docked});
}

}  // namespace

int main() {
  tandem::Ppo agent({.observation = tandem::Box({1}), .action = tandem::Box({1}, -0.1, 0.1)},
                    {.learning_rate = 1e-3, .batch_size = 256, .epochs = 4});
  tandem::Random random(1);
  std::vector<Boat> boats;
  tandem::StreamId next_id = 0;
  for (int frame = 0; frame < 1500; ++frame) {
    for (int i = 0; i < 4; ++i)  // A new id needs no registration.
      boats.push_back({.id = next_id++, .position = static_cast<float>(random.uniform(-2, 2))});
    step_boats(boats, agent);
    std::erase_if(boats, [&](const Boat& boat) {
      if (boat.docked()) return true;  // Its episode has terminated already.
      const bool vanishes = random.below(50) == 0;
      if (vanishes) agent.end(boat.id);
      return vanishes;
    });
    agent.update();
  }

  // At top speed, a boat that starts 1.5 from the dock needs about 15 steps.
  tandem::Policy policy = agent.policy();
  bool learned = true;
  for (const float start : {-1.5F, 1.5F}) {
    Boat boat{.position = start};
    int steps = 0;
    for (; !boat.docked() && steps < 100; ++steps) boat.position += policy.act(boat.position)[0];
    std::cout << "From " << start << ": " << steps << " steps\n";
    learned = learned && steps <= 25;
  }
  return learned ? 0 : 1;
}
