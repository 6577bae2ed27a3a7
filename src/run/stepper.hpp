#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/collector.hpp"
#include "tandem/env/batch.hpp"

namespace tandem::detail {

/// The episodes that have ended, and their returns added up.
struct EpisodeTally {
  std::int64_t count = 0;
  double total = 0;

  void add(const EpisodeTally& other) {
    count += other.count;
    total += other.total;
  }
};

/// Takes a batch of environments through act, step and observe. `Player` has AgentCore's `act`,
/// `observe` and `end`.
class Stepper {
 public:
  /// Each episode's seed comes from `seed`, the environment's number from `first` on, and its count
  /// of episodes; so it does not depend on how environments are shared among threads.
  Stepper(EnvironmentBatch& batch, std::uint64_t seed, Index first = 0)
      : batch_(batch),
        storage_(batch.spec(), batch.size()),
        out_(storage_.buffers()),
        actions_(batch.size(), batch.spec().action.size()) {
    for (Index i = 0; i < batch.size(); ++i) {
      requests_.push_back({-1 - i, out_.observations.row(i), out_.masks.row(i)});
      plays_.push_back({.seed = derive_seed(seed, first + i)});
    }
  }
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  Index size() const { return actions_.rows(); }
  bool between_episodes() const { return size() == 1 && !plays_.front().running; }

  template <class Player>
  void step(Player& player, EpisodeTally& tally) {
    for (Index i = 0; i < size(); ++i) {
      Play& play = plays_[i];
      if (play.running) continue;
      batch_.reset(i, derive_seed(play.seed, play.episodes++), out_);
      play.running = true;
      play.total = 0;
    }
    player.act(requests_, actions_);
    batch_.step(actions_, out_);
    for (Index i = 0; i < size(); ++i) {
      const Outcome outcome{out_.rewards[i], requests_[i].observation, out_.terminated[i] != 0,
                            out_.truncated[i] != 0, requests_[i].mask};
      player.observe(requests_[i].stream, outcome);
      Play& play = plays_[i];
      play.total += outcome.reward;
      play.running = !outcome.terminated && !outcome.truncated;
      if (!play.running) tally.add({1, play.total});
    }
  }

  template <class Player>
  void abandon(Player& player) {
    for (const Request& request : requests_) player.end(request.stream);
  }

 private:
  struct Play {
    std::uint64_t seed = 0;
    std::uint64_t episodes = 0;
    bool running = false;
    double total = 0;
  };

  EnvironmentBatch& batch_;
  StepStorage storage_;
  StepBuffers out_;
  Matrix actions_;
  std::vector<Request> requests_;
  std::vector<Play> plays_;
};

}  // namespace tandem::detail
