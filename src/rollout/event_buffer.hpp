#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tandem/core/detail/archive.hpp"
#include "tandem/rollout/events.hpp"

namespace tandem::detail {

/// What happened in some environments, kept until the trainer's thread runs the callbacks. The
/// events are not yet numbered with the run's steps. Clearing keeps the memory.
class EventBuffer {
 public:
  std::int64_t steps() const { return steps_; }

  void count_steps(std::int64_t count) { steps_ += count; }
  /// Counts a step and keeps a copy of it.
  void add(const StepEvent& event) {
    step_events_.push_back(event);
    for (const auto part : {event.observation, event.action, event.next_observation})
      numbers_.insert(numbers_.end(), part.begin(), part.end());
    ++steps_;
  }
  /// After the step that ended it.
  void add(EpisodeEvent event, Metrics info) {
    event.steps = steps_;
    episodes_.push_back({event, std::move(info)});
  }

  /// A bad episode has been cut off.
  void add_bad_episode(const std::string& message) { bad_episodes_.push_back(message); }
  std::vector<std::string> take_bad_episodes() { return std::exchange(bad_episodes_, {}); }

  /// Adds all of `other`, and empties it.
  void take(EventBuffer& other) {
    step_events_.insert(step_events_.end(), other.step_events_.begin(), other.step_events_.end());
    numbers_.insert(numbers_.end(), other.numbers_.begin(), other.numbers_.end());
    for (Episode& episode : other.episodes_)
      episodes_.emplace_back(std::move(episode)).event.steps += steps_;
    bad_episodes_.insert(bad_episodes_.end(), other.bad_episodes_.begin(),
                         other.bad_episodes_.end());
    steps_ += other.steps_;
    other.clear();
  }

  /// Passes on every event in order, numbering the steps on from `before`, and empties itself.
  template <class OnStep, class OnEpisode>
  void dispatch(std::int64_t before, const OnStep& on_step, const OnEpisode& on_episode) {
    std::span<const float> rest = numbers_;
    std::int64_t done = 0;
    const auto dispatch_steps = [&](std::int64_t end) {
      for (; done < end && !step_events_.empty(); ++done) {
        StepEvent event = step_events_[done];
        event.steps = before + done + 1;
        for (auto* part : {&event.observation, &event.action, &event.next_observation})
          *part = std::exchange(rest, rest.subspan(part->size())).first(part->size());
        on_step(event);
      }
    };
    for (auto& [event, info] : episodes_) {
      dispatch_steps(event.steps);
      event.steps += before;
      on_episode(event, info);
    }
    dispatch_steps(steps_);
    clear();
  }

  /// For another rank.
  void persist(Archive& archive) {
    archive.add("steps", steps_);
    archive.list("episodes", episodes_, [&](Episode& episode) {
      EpisodeEvent& event = episode.event;
      archive.add("info", episode.info);
      for (std::int64_t* count : {&event.steps, &event.environment, &event.length})
        archive.add("count", *count);
      archive.add("return", event.episode_return);
      archive.add("terminated", event.terminated);
    });
    archive.list("bad_episodes", bad_episodes_,
                 [&](std::string& message) { archive.sequence("message", message); });
    archive.sequence("numbers", numbers_);
    archive.list("step_events", step_events_, [&](StepEvent& event) {
      archive.add("environment", event.environment);
      archive.add("reward", event.reward);
      for (bool* flag : {&event.terminated, &event.truncated}) archive.add("flag", *flag);
      for (auto* part : {&event.observation, &event.action, &event.next_observation}) {
        std::int64_t size = std::ssize(*part);
        archive.add("size", size, 0, std::ssize(numbers_));
        *part = std::span(numbers_).first(size);
      }
    });
  }

  void clear() {
    steps_ = 0;
    step_events_.clear();
    numbers_.clear();
    episodes_.clear();
    bad_episodes_.clear();
  }

 private:
  struct Episode {
    EpisodeEvent event{};
    Metrics info{};
  };

  std::int64_t steps_ = 0;
  std::vector<StepEvent> step_events_;  // Of their spans, only the sizes still mean anything.
  std::vector<float> numbers_;
  std::vector<Episode> episodes_;
  std::vector<std::string> bad_episodes_;
};

}  // namespace tandem::detail
