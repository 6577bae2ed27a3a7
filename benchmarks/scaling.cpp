// What ten times the steps, environments, entities or replay cost. Prints a Markdown table.

#include <cstdio>
#include <numeric>
#include <tandem/tandem.hpp>

#include "timing.hpp"

namespace {

using namespace tandem;

/// `steps` has to be whole rollouts, or the last ones would not be learned from.
void train_ppo(std::int64_t steps, std::int64_t environments) {
  Ppo agent(Pendulum::spec(),
            {.batch_size = 256, .distribution = {Distribution::gaussian}, .epochs = 1});
  train(agent, [] { return Pendulum(); }, {.steps = steps, .environments = environments});
}

void play_entities(Index count) {
  Dqn agent({Box({4}), Discrete(2)}, {.warmup_steps = 0, .update_every = 1000, .epsilon = 0.1});
  std::vector<StreamId> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  const Matrix observations(count, 4);
  const std::vector<float> rewards(count);
  for (int frame = 0; frame < 20; ++frame) {
    agent.act_batch(ids, observations);
    agent.observe_batch(ids, {rewards, observations});
    agent.update();
  }
}

/// Fills it twice over, learning from it all the while.
void cycle_replay(std::int64_t capacity) {
  Dqn agent(CartPole::spec(),
            {.replay = {capacity, Prioritization()}, .update_every = 64, .epsilon = 1});
  CartPole environment;
  train(agent, environment, {.steps = 2 * capacity});
}

/// By the round with the median ratio: a machine's speed drifts, so only neighbours compare.
template <class Work>
bool compare(const char* what, std::int64_t size, const Work& work) {
  struct Round {
    benchmark::BestTime small;
    benchmark::BestTime large;
    double ratio() const { return large.seconds / small.seconds; }
  };
  std::array<Round, 31> rounds;
  for (Round& round : rounds) {
    // Ten runs of the small one, so that both are exposed to the machine's noise for as long.
    round.small.run(10, [&](std::int64_t) { work(size); });
    round.large.run(1, [&](std::int64_t) { work(10 * size); });
  }
  std::ranges::sort(rounds, {}, &Round::ratio);
  const Round& median = rounds[rounds.size() / 2];
  std::printf("| %s | %s | %.3f s | %.3f s | %.1f |\n", what, detail::text(size).c_str(),
              median.small.seconds, median.large.seconds, median.ratio());
  return median.ratio() <= 13;
}

}  // namespace

int main() {
  std::printf("| Of | Size | Time | At ten times the size | Ratio |\n|---|---|---|---|---|\n");
  const std::array linear{compare("Steps", 20'480, [](std::int64_t steps) { train_ppo(steps, 4); }),
                          compare("Environments, 256 steps each", 128,
                                  [](std::int64_t count) { train_ppo(256 * count, count); }),
                          compare("Entities", 1000, play_entities),
                          compare("Prioritised replay", 30'000, cycle_replay)};
  return std::ranges::count(linear, false) == 0 ? 0 : 1;
}
