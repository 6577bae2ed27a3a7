#pragma once

#include <cstdint>
#include <vector>

#include "agent/collector.hpp"
#include "rollout/bad_episode.hpp"
#include "rollout/event_buffer.hpp"
#include "rollout/saved_copies.hpp"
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
  /// The trainer counts the run's. A stepper also stops once it has had more than this by itself.
  std::int64_t max_bad_episodes = 0;
  /// Null if the environments' parameters never change.
  CurriculumState* curriculum = nullptr;
};

/// Takes a batch of environments through act, step and observe. The agent is an `AgentCore` or a
/// `Sampler`.
class Stepper {
 public:
  Stepper(EnvironmentBatch& batch, const StepperOptions& options)
      : batch_(batch),
        spec_(batch.spec()),
        options_(options),
        storage_(spec_, batch.size()),
        out_(storage_.buffers()),
        actions_(batch.size(), spec_.action.size()),
        infos_(batch.size()) {
    if (options.curriculum != nullptr) options.curriculum->require_accepted(batch);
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

  /// At least one environment takes a step that counts. A bad episode is cut off before its last
  /// step, as if it had been truncated there.
  template <class AgentLike>
  void step(AgentLike& agent, EventBuffer& events) {
    do {
      for (Index i = 0; i < size(); ++i) {
        requests_[i].as_reported = episodes_[i].length > 0;
        if (episodes_[i].length == 0) reset(i);
      }
      act(agent, events);
      if (options_.record_steps) before_.assign(out_.observations);
      batch_.step(actions_, out_);
      batch_.report_info(infos_);
    } while (!observe(agent, events));
  }

  template <class AgentLike>
  void abandon(AgentLike& agent) {
    abandoned_ = true;
    for (Index i = 0; i < size(); ++i) truncate(i, agent);
  }

  /// A load cuts short the episodes whose environments it cannot restore.
  template <class AgentLike>
  void persist(Archive& archive, AgentLike& agent, StateLosses& losses) {
    for (Index i = 0; i < size(); ++i) {
      Episode& episode = episodes_[i];
      archive.add("seed", episode.seed);
      archive.add("episode_count", episode.count);
      archive.add("length", episode.length);
      archive.add("total", episode.total);
      if (!archive.lacks("info")) archive.add("info", infos_[i]);
      if (episode.length > 0) {
        archive.array("observations", out_.observations.row(i));
        archive.array("masks", out_.masks.row(i));
      }
      const SavedCopy copy{batch_,    i, infos_[i], options_.curriculum, episode.count > 0,
                           abandoned_};
      const bool saved = copy.persist(archive, losses);
      if (!archive.loading() || (saved && episode.length > 0)) continue;
      losses.cut += episode.length > 0 ? 1 : 0;
      truncate(i, agent);
    }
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

  void reset(Index i) {
    const std::uint64_t seed = derive_seed(episodes_[i].seed, episodes_[i].count++);
    infos_[i].clear();
    if (options_.curriculum != nullptr)
      options_.curriculum->start_episode(batch_, i, seed, &infos_[i]);
    batch_.reset(i, seed, out_);
  }

  // The agent checks every value, and a call that it refuses has changed nothing. So these two look
  // for the cause only after a refusal, which costs a sound step nothing.

  template <class AgentLike>
  void act(AgentLike& agent, EventBuffer& events) {
    while (true) {
      try {
        return agent.act(requests_, actions_);
      } catch (const InputError&) {
        bool found = false;
        for (Index i = 0; i < size(); ++i) {
          if (episodes_[i].length > 0 || !is_bad(i, 0, events)) continue;
          reset(i);
          found = true;
        }
        if (!found) throw;
      }
    }
  }

  /// Returns whether any step was sound.
  template <class AgentLike>
  bool observe(AgentLike& agent, EventBuffer& events) {
    for (Index i = 0; i < size(); ++i) {
      StepReport& outcome = reports_[i];
      outcome.reward = out_.rewards[i];
      outcome.terminated = out_.terminated[i] != 0;
      outcome.truncated = out_.truncated[i] != 0;
    }
    try {
      agent.observe(reports_);
    } catch (const InputError&) {
      std::vector<Index> sound;
      for (Index i = 0; i < size(); ++i)
        is_bad(i, episodes_[i].length + 1, events) ? truncate(i, agent) : sound.push_back(i);
      if (std::ssize(sound) == size()) throw;
      for (const Index i : sound) {
        agent.observe({&reports_[i], 1});
        record(i, events);
      }
      return !sound.empty();
    }
    for (Index i = 0; i < size(); ++i) record(i, events);
    return true;
  }

  /// Counts and reports the episode if it is.
  bool is_bad(Index i, std::int64_t step, EventBuffer& events) {
    const std::optional<std::string> message =
        find_bad_value(spec_, out_, i,
                       {"training", options_.first + i,
                        derive_seed(episodes_[i].seed, episodes_[i].count - 1), step});
    if (!message) return false;
    require_bad_episodes(++bad_episodes_, options_.max_bad_episodes, *message);
    events.add_bad_episode(*message);
    return true;
  }

  void record(Index i, EventBuffer& events) {
    const StepReport& outcome = reports_[i];
    if (options_.record_steps) {
      events.add(StepEvent{0, options_.first + i, before_.row(i), actions_.row(i), outcome.reward,
                           out_.observations.row(i), outcome.terminated, outcome.truncated});
    } else {
      events.count_steps(1);
    }
    Episode& episode = episodes_[i];
    episode.total += outcome.reward;
    ++episode.length;
    if (!outcome.terminated && !outcome.truncated) return;
    events.add(EpisodeEvent{0, options_.first + i, std::exchange(episode.total, 0),
                            std::exchange(episode.length, 0), outcome.terminated},
               infos_[i].numbers());
  }

  EnvironmentBatch& batch_;
  EnvironmentSpec spec_;
  StepperOptions options_;
  StepStorage storage_;
  StepBuffers out_;
  Matrix actions_;
  std::vector<EpisodeInfo> infos_;  // Of the current episodes.
  Matrix before_;
  std::vector<ActRequest> requests_;
  std::vector<StepReport> reports_;
  std::vector<Episode> episodes_;
  std::int64_t bad_episodes_ = 0;
  bool abandoned_ = false;
};

}  // namespace tandem::detail
