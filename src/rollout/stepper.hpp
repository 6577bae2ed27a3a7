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
  /// Whether the event buffer gets a copy of each step.
  bool record_steps = false;
  /// The number of the batch's first environment.
  Index first = 0;
};

/// Takes a batch of environments through act, step and observe. The agent is an `AgentCore` or a
/// `Sampler`.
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
      episodes_.push_back({.seed = derive_seed(options.seed, options.first + i)});
    }
  }
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  const EnvironmentBatch& batch() const { return batch_; }
  Index size() const { return actions_.rows(); }
  bool between_episodes() const { return size() == 1 && episodes_.front().length == 0; }

  template <class AgentLike>
  void step(AgentLike& agent, EventBuffer& events) {
    for (Index i = 0; i < size(); ++i) {
      Episode& episode = episodes_[i];
      if (episode.length == 0) batch_.reset(i, derive_seed(episode.seed, episode.count++), out_);
    }
    agent.act(requests_, actions_);
    if (options_.record_steps) before_.assign(out_.observations);
    batch_.step(actions_, out_);
    for (Index i = 0; i < size(); ++i) {
      StepReport& outcome = reports_[i];
      outcome.reward = out_.rewards[i];
      outcome.terminated = out_.terminated[i] != 0;
      outcome.truncated = out_.truncated[i] != 0;
    }
    agent.observe(reports_);
    for (Index i = 0; i < size(); ++i) record(i, events);
  }

  template <class AgentLike>
  void abandon(AgentLike& agent) {
    abandoned_ = true;
    for (Index i = 0; i < size(); ++i) truncate(i, agent);
  }

  /// Returns how many episodes a load had to cut short, their environments not having been saved.
  template <class AgentLike>
  Index persist(Archive& archive, AgentLike& agent) {
    Index cut = 0;
    for (Index i = 0; i < size(); ++i) {
      Episode& episode = episodes_[i];
      archive.add("seed", episode.seed);
      archive.add("episode_count", episode.count);
      archive.add("length", episode.length);
      archive.add("total", episode.total);
      if (episode.length > 0) {
        archive.array("observations", out_.observations.row(i));
        archive.array("masks", out_.masks.row(i));
      }
      const bool saved = persist_environment(archive, i);
      if (!archive.loading() || (saved && episode.length > 0)) continue;
      cut += episode.length > 0 ? 1 : 0;
      truncate(i, agent);
    }
    return cut;
  }

 private:
  /// One environment's current episode.
  struct Episode {
    std::uint64_t seed = 0;
    std::uint64_t count = 0;  // Of the episodes that have started.
    std::int64_t length = 0;
    double total = 0;
  };

  template <class AgentLike>
  void truncate(Index i, AgentLike& agent) {
    episodes_[i].length = 0;
    episodes_[i].total = 0;
    agent.end(requests_[i].stream);
  }

  bool persist_environment(Archive& archive, Index i) {
    std::optional<std::vector<std::byte>> state;
    try {
      if (!archive.loading() && episodes_[i].count > 0) state = batch_.save_state(i);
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
    if (options_.record_steps) {
      events.add(StepEvent{0, options_.first + i, before_.row(i), actions_.row(i), outcome.reward,
                           out_.observations.row(i), outcome.terminated, outcome.truncated});
    } else {
      events.count_step();
    }
    Episode& episode = episodes_[i];
    episode.total += outcome.reward;
    ++episode.length;
    if (!outcome.terminated && !outcome.truncated) return;
    events.add(EpisodeEvent{0, options_.first + i, std::exchange(episode.total, 0),
                            std::exchange(episode.length, 0), outcome.terminated});
  }

  EnvironmentBatch& batch_;
  StepperOptions options_;
  StepStorage storage_;
  StepBuffers out_;
  Matrix actions_;
  Matrix before_;
  std::vector<ActRequest> requests_;
  std::vector<StepReport> reports_;
  std::vector<Episode> episodes_;
  bool abandoned_ = false;
};

}  // namespace tandem::detail
