#pragma once

#include <cstdint>
#include <vector>

#include "agent/collector.hpp"
#include "rollout/event_buffer.hpp"
#include "tandem/env/detail/source.hpp"

namespace tandem::detail {

struct StepperOptions {
  /// Each episode's seed comes from this, the environment's number and its count of episodes; so it
  /// does not depend on how environments are shared among threads.
  std::uint64_t seed = 0;
  /// Whether the events gets a copy of each step.
  bool detailed = false;
  /// The number of the batch's first environment.
  Index first = 0;
};

/// Takes a batch of environments through act, step and observe. `Player` has AgentCore's `act`,
/// `observe` and `end`.
class Stepper {
 public:
  Stepper(EnvironmentBatch& batch, const StepperOptions& options)
      : batch_(batch),
        options_(options),
        storage_(batch.spec(), batch.size()),
        out_(storage_.buffers()),
        actions_(batch.size(), batch.spec().action.size()) {
    for (Index i = 0; i < batch.size(); ++i) {
      const ActRequest& request =
          requests_.emplace_back(ActRequest{-1 - i, out_.observations.row(i), out_.masks.row(i)});
      reports_.push_back({.stream = request.stream,
                          .next_observation = request.observation,
                          .next_mask = request.mask});
      plays_.push_back({.seed = derive_seed(options.seed, options.first + i)});
    }
  }
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  Index size() const { return actions_.rows(); }
  bool between_episodes() const { return size() == 1 && plays_.front().length == 0; }

  template <class Player>
  void step(Player& player, EventBuffer& events) {
    for (Index i = 0; i < size(); ++i) {
      Play& play = plays_[i];
      if (play.length == 0) batch_.reset(i, derive_seed(play.seed, play.episodes++), out_);
    }
    player.act(requests_, actions_);
    if (options_.detailed) before_.assign(out_.observations);
    batch_.step(actions_, out_);
    for (Index i = 0; i < size(); ++i) {
      StepReport& outcome = reports_[i];
      outcome.reward = out_.rewards[i];
      outcome.terminated = out_.terminated[i] != 0;
      outcome.truncated = out_.truncated[i] != 0;
    }
    player.observe(reports_);
    for (Index i = 0; i < size(); ++i) record(i, events);
  }

  template <class Player>
  void abandon(Player& player) {
    abandoned_ = true;
    for (Index i = 0; i < size(); ++i) truncate(i, player);
  }

  /// Returns how many episodes a load had to cut short, their environments not having been saved.
  template <class Player>
  Index persist(Archive& archive, Player& player) {
    Index cut = 0;
    for (Index i = 0; i < size(); ++i) {
      Play& play = plays_[i];
      archive.add("seed", play.seed);
      archive.add("episodes", play.episodes);
      archive.add("length", play.length);
      archive.add("total", play.total);
      if (play.length > 0) {
        archive.array("observations", out_.observations.row(i));
        archive.array("masks", out_.masks.row(i));
      }
      const bool saved = persist_environment(archive, i);
      if (!archive.loading() || (saved && play.length > 0)) continue;
      cut += play.length > 0 ? 1 : 0;
      truncate(i, player);
    }
    return cut;
  }

 private:
  struct Play {
    std::uint64_t seed = 0;
    std::uint64_t episodes = 0;
    std::int64_t length = 0;
    double total = 0;
  };

  template <class Player>
  void truncate(Index i, Player& player) {
    plays_[i].length = 0;
    plays_[i].total = 0;
    player.end(requests_[i].stream);
  }

  bool persist_environment(Archive& archive, Index i) {
    std::optional<std::vector<std::byte>> state;
    try {
      if (!archive.loading() && plays_[i].episodes > 0) state = batch_.save_state(i);
    } catch (...) {
      // It may be the one that has just failed.
      if (!abandoned_) throw;
    }
    if (!archive.flag("saved", state.has_value())) return false;
    archive.sequence("state", state ? *state : state.emplace());
    if (archive.loading()) batch_.load_state(i, *state);
    return true;
  }

  void record(Index i, EventBuffer& events) {
    const StepReport& outcome = reports_[i];
    if (options_.detailed) {
      events.add(StepEvent{0, options_.first + i, before_.row(i), actions_.row(i), outcome.reward,
                           out_.observations.row(i), outcome.terminated, outcome.truncated});
    } else {
      events.count_step();
    }
    Play& play = plays_[i];
    play.total += outcome.reward;
    ++play.length;
    if (!outcome.terminated && !outcome.truncated) return;
    events.add(EpisodeEvent{0, options_.first + i, std::exchange(play.total, 0),
                            std::exchange(play.length, 0), outcome.terminated});
  }

  EnvironmentBatch& batch_;
  StepperOptions options_;
  StepStorage storage_;
  StepBuffers out_;
  Matrix actions_;
  Matrix before_;
  std::vector<ActRequest> requests_;
  std::vector<StepReport> reports_;
  std::vector<Play> plays_;
  bool abandoned_ = false;
};

}  // namespace tandem::detail
