#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/attempt.hpp"
#include "env/curriculum_state.hpp"

namespace tandem::detail {

/// What went wrong as environments were saved or loaded.
struct StateLosses {
  /// The episodes that a load had to cut short.
  Index cut = 0;
  /// What a `save_state` or a `load_state` threw.
  std::string failure{};
};

/// One copy of an environment or a game, as a checkpoint holds it.
struct SavedCopy {
  EnvironmentBatch& batch;
  Index index;
  /// Of its current episode.
  const EpisodeInfo& info;
  /// Null if its parameters never change.
  const CurriculumState* curriculum;
  /// Whether it has ever been reset.
  bool started;
  /// Whether the run has failed or ended, in which case it may be the copy that has just failed.
  bool abandoned;

  /// Returns whether its state was saved, or has been restored. The agent is worth more than an
  /// episode, so the environment's own failure is only noted.
  bool persist(Archive& archive, StateLosses& losses) const {
    std::optional<std::vector<std::byte>> state;
    if (!archive.loading() && started) {
      const Result<bool> saved =
          attempt([&] { return (state = batch.save_state(index)).has_value(); });
      if (!saved && !abandoned) losses.failure = "save_state() failed: " + saved.error();
    }
    if (!archive.flag("saved", state.has_value())) return false;
    archive.sequence("state", state ? *state : state.emplace());
    if (!archive.loading()) return true;
    const Result<bool> loaded = attempt([&] {
      if (curriculum != nullptr) curriculum->restore_episode(batch, index, info);
      batch.load_state(index, *state);
      return true;
    });
    if (!loaded) losses.failure = "load_state() failed: " + loaded.error();
    return static_cast<bool>(loaded);
  }
};

}  // namespace tandem::detail
