#pragma once

#include <concepts>
#include <cstdint>
#include <vector>

#include "tandem/core/sample.hpp"
#include "tandem/core/space.hpp"
#include "tandem/core/values.hpp"

namespace tandem {

/// What one step gave. `Observation` is anything that converts to `Values`: an array, a vector, a
/// number or a `Sample`.
template <class Observation = std::vector<float>>
struct Step {
  /// The true next observation, at an episode's end too.
  Observation observation{};
  double reward = 0;
  /// The task itself ended: nothing follows this state.
  bool terminated = false;
  /// The episode was cut short, by a time limit say: the state still has a value.
  bool truncated = false;
};

/// Which copy of an environment a factory is asked for.
struct EnvironmentContext {
  /// Counted from 0 over all threads and ranks. Evaluation's copy is number 0 too.
  Index index = 0;
  /// For a factory of batches: the copies to make, numbered from `index` on. Otherwise 1.
  Index size = 1;
  /// The copy's own, for what lasts all its life, such as its terrain. It follows from the run's
  /// seed and the index. Each episode gets another seed in `reset`.
  std::uint64_t seed = 0;
  bool evaluation = false;
  /// Whether it may be asked to draw frames.
  bool drawing = false;
};

/// A task. It never resets itself, and `reset` with one seed always starts the same episode.
/// If its spec is masked it also has `mask()`, the legal choices in its current state. For a run to
/// resume in the middle of an episode it also has these, which carry all that decides what it will
/// do:
///
///     std::vector<std::byte> save_state() const;
///     void load_state(std::span<const std::byte> state);  // May come before any reset.
///
/// It may also have any of these:
///
///     MyOptions& options();  // A struct with a field table, which a curriculum changes.
///     void report_info(EpisodeInfo& info);  // Called after every step.
///     void draw_frame(Canvas& canvas);
template <class E>
concept Environment = requires(E& environment, std::uint64_t seed, const Action& action) {
  { environment.spec() } -> std::convertible_to<EnvironmentSpec>;
  { environment.reset(seed) } -> std::convertible_to<Values>;
  { environment.step(action).observation } -> std::convertible_to<Values>;
  { environment.step(action).reward } -> std::convertible_to<double>;
  { environment.step(action).terminated } -> std::convertible_to<bool>;
  { environment.step(action).truncated } -> std::convertible_to<bool>;
};

}  // namespace tandem
