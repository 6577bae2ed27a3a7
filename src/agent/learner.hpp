#pragma once

#include <cstdint>

#include "tandem/agent/detail/driver.hpp"

namespace tandem::detail {

/// Takes a learner through its rounds a piece at a time, on whichever thread has it.
class Pacer {
 public:
  Pacer(Learner& learner, const UpdateSchedule& cadence) : learner_(learner), cadence_(cadence) {}

  /// Does the next piece, and returns whether that ended a round. Schedules stay where the round
  /// began, so that it does not matter how long the host takes between pieces.
  bool step(std::int64_t steps) {
    if (!learner_.mid_round()) steps_ = steps;
    learner_.learn(steps_);
    return !learner_.mid_round();
  }

  /// For a learner that cannot keep up with that many streams: drops its oldest waiting steps
  /// beyond what they deliver at once, or beyond `spared` if that is more. Returns how many.
  Index drop_stale(Index streams, Index spared = 0) {
    const Index usual = cadence_.lockstep
                            ? cadence_.round_steps
                            : 2 * std::max(cadence_.round_steps, streams * cadence_.segment_steps);
    const Index count = learner_.drop_stale(std::max(usual, spared), cadence_.round_steps);
    note_dropped(count);
    return count;
  }

  void note_dropped(Index count) {
    if (count == 0) return;
    dropped_ += count;
    learner_.metrics().set("train/dropped_steps", static_cast<double>(dropped_));
  }

  void persist(Archive& archive) {
    archive.add("steps", steps_);
    archive.add("dropped", dropped_);
  }

 private:
  Learner& learner_;
  UpdateSchedule cadence_;
  std::int64_t steps_ = 0;
  std::int64_t dropped_ = 0;
};

}  // namespace tandem::detail
