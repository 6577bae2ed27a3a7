#pragma once

// What happens in the environments of a run, for its callbacks.

#include <cstdint>
#include <span>

#include "tandem/core/metrics.hpp"

namespace tandem {

/// One step of one environment, in the environment's own units.
struct StepEvent {
  /// This one included.
  std::int64_t steps = 0;
  std::int64_t environment = 0;
  std::span<const float> observation{};
  std::span<const float> action{};
  double reward = 0;
  std::span<const float> next_observation{};
  bool terminated = false;
  bool truncated = false;
};

/// A training episode has ended.
struct EpisodeEvent {
  std::int64_t steps = 0;
  std::int64_t environment = 0;
  /// Undiscounted.
  double episode_return = 0;
  std::int64_t length = 0;
  /// Otherwise it was truncated.
  bool terminated = false;
};

/// A training episode has ended, with the numbers that its environment reported. Those that a
/// curriculum gave it are among them, as "kwargs/NAME".
struct EpisodeInfoEvent {
  const EpisodeEvent& episode;
  const Metrics& info;
};

}  // namespace tandem
