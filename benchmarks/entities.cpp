// PPO on a task with up to 16 entities, which it sees as a padded flat vector or as a list. It
// fails unless every run on the list beats every run on the flat vector.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <string>
#include <tandem/tandem.hpp>
#include <vector>

namespace {

/// Collect coins and avoid mines, on a square whose edges wrap. Each one that is touched moves.
class Minefield {
 public:
  static tandem::EnvironmentSpec spec() {
    return {tandem::Box({most, 3}, -1, 1), tandem::Discrete(4)};
  }

  std::vector<float> reset(std::uint64_t seed) {
    random_ = tandem::Random(seed);
    time_ = 0;
    things_ = {};
    for (tandem::Index i = 0, count = 1 + random_.below(most); i < count; ++i) {
      things_[i].worth = i % 2 == 0 ? 1 : -1;
      scatter(things_[i]);
    }
    return observation();
  }

  tandem::Step<> step(const tandem::Action& action) {
    const int move = static_cast<int>(action[0]);
    double reward = 0;
    for (Thing& thing : things_) {
      if (thing.worth == 0) continue;
      float& along = move < 2 ? thing.x : thing.y;
      along = std::remainder(along + (move % 2 == 0 ? 0.1F : -0.1F), 2.0F);
      if (std::hypot(thing.x, thing.y) > 0.15F) continue;
      reward += thing.worth;
      scatter(thing);
    }
    return {observation(), reward, false, ++time_ == 100};
  }

 private:
  static constexpr int most = 16;
  /// Its place is relative to the player.
  struct Thing {
    float x = 0;
    float y = 0;
    float worth = 0;
  };

  void scatter(Thing& thing) {
    thing.x = static_cast<float>(random_.uniform(-1, 1));
    thing.y = static_cast<float>(random_.uniform(-1, 1));
  }
  std::vector<float> observation() const {
    std::vector<float> rows;
    for (const Thing& thing : things_) rows.insert(rows.end(), {thing.x, thing.y, thing.worth});
    return rows;
  }

  tandem::Random random_;
  std::array<Thing, most> things_{};
  int time_ = 0;
};

/// The last policy's score on each seed, in order.
std::vector<double> scores_with(const std::string& setting) {
  std::vector<double> scores;
  std::printf("| `%s` |", setting.c_str());
  for (int seed = 1001; seed <= 1003; ++seed) {
    const std::vector<std::string> settings{"seed=" + std::to_string(seed), setting};
    const char* const config =
        R"({"algorithm": "ppo", "network": {"activation": "relu"}, "gamma": 0.9, "learning_rate": 0.001,
                                   "shared_trunk": true, "batch_size": 256, "epochs": 4})";
    tandem::Agent agent = tandem::Config::parse(config, settings).make_agent(Minefield::spec());
    const tandem::Policy policy =
        tandem::train(agent, Minefield(), {.steps = 300'000, .environments = 16}).policy;
    scores.push_back(tandem::evaluate(policy, Minefield(), {.episodes = 200}).mean_return);
    std::printf(" %.1f", scores.back());
  }
  std::puts(" |");
  std::ranges::sort(scores);
  return scores;
}

}  // namespace

int main() {
  std::puts("| Network | Mean return, by seed |");
  const double flat = std::max(scores_with("network.hidden=[64, 64]").back(),
                               scores_with("network.hidden=[256, 256]").back());
  const double pooled = scores_with("network.embedder.entities=max").front();
  const double attending =
      scores_with(R"(network.embedder={"layers": [32], "entities": {"attention": 1}})").front();
  return std::min(pooled, attending) > flat ? 0 : 1;
}
