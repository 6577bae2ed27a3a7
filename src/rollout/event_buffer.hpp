#pragma once

#include <vector>

#include "tandem/run/callbacks.hpp"

namespace tandem::detail {

/// What happened in some environments, kept until the trainer's thread can tell the host. Events
/// hold no count of the run's steps yet. Clearing keeps the memory.
class EventBuffer {
 public:
  std::int64_t steps() const { return steps_; }

  void count_step() { ++steps_; }
  /// Counts a step and keeps a copy of it.
  void add(const StepEvent& event) {
    details_.push_back(event);
    for (const auto part : {event.observation, event.action, event.next_observation})
      numbers_.insert(numbers_.end(), part.begin(), part.end());
    ++steps_;
  }
  /// After the step that ended it.
  void add(EpisodeEvent event) {
    event.steps = steps_;
    episodes_.push_back(event);
  }

  /// Adds all of `other`, and empties it.
  void take(EventBuffer& other) {
    details_.insert(details_.end(), other.details_.begin(), other.details_.end());
    numbers_.insert(numbers_.end(), other.numbers_.begin(), other.numbers_.end());
    for (const EpisodeEvent& event : other.episodes_) episodes_.emplace_back(event).steps += steps_;
    steps_ += other.steps_;
    other.clear();
  }

  /// Tells everything in order, numbering the steps on from `before`, and forgets it.
  template <class OnStep, class OnEpisode>
  void tell(std::int64_t before, const OnStep& on_step, const OnEpisode& on_episode) {
    std::span<const float> rest = numbers_;
    std::int64_t told = 0;
    const auto tell_steps = [&](std::int64_t end) {
      for (; told < end && !details_.empty(); ++told) {
        StepEvent event = details_[told];
        event.steps = before + told + 1;
        for (auto* part : {&event.observation, &event.action, &event.next_observation})
          *part = std::exchange(rest, rest.subspan(part->size())).first(part->size());
        on_step(event);
      }
    };
    for (EpisodeEvent event : episodes_) {
      tell_steps(event.steps);
      event.steps += before;
      on_episode(event);
    }
    tell_steps(steps_);
    clear();
  }

  /// For another rank.
  void persist(Archive& archive) {
    archive.add("steps", steps_);
    archive.list("episodes", episodes_, [&](EpisodeEvent& event) {
      for (std::int64_t* count : {&event.steps, &event.environment, &event.length})
        archive.add("count", *count);
      archive.add("return", event.episode_return);
      archive.add("terminated", event.terminated);
    });
    archive.sequence("numbers", numbers_);
    archive.list("details", details_, [&](StepEvent& event) {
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
    details_.clear();
    numbers_.clear();
    episodes_.clear();
  }

 private:
  std::int64_t steps_ = 0;
  std::vector<StepEvent> details_;  // Of their spans, only the sizes still mean anything.
  std::vector<float> numbers_;
  std::vector<EpisodeEvent> episodes_;
};

}  // namespace tandem::detail
