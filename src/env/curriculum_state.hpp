#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/metrics.hpp"
#include "tandem/env/batch.hpp"
#include "tandem/env/curriculum.hpp"

namespace tandem::detail {

/// Without the "rollout/" or "eval/" that a reported number has among the metrics.
std::string_view plain_name(std::string_view name);
/// An episode's number of that name: one that was reported, or else "return" or "length".
std::optional<double> number_named(std::string_view name, const Metrics& reported,
                                   double episode_return, double length);
/// For a message about a name that `number_named` does not know.
std::string unknown_number(std::string_view name, const Metrics& reported);

/// How far a curriculum has come. Any thread may start episodes while the trainer's moves it on.
class CurriculumState {
 public:
  explicit CurriculumState(const Curriculum& curriculum);

  bool empty() const { return parameters_.empty(); }
  /// Puts it at its end, for evaluation.
  void finish();
  /// Tries the extreme values on one copy, so that a bad name or value is refused at the start.
  void require_accepted(EnvironmentBatch& batch) const;

  /// Sets a copy's parameters for the episode with that seed. Unless `info` is null, it gets each
  /// value as "kwargs/NAME".
  void start_episode(EnvironmentBatch& batch, Index index, std::uint64_t seed,
                     EpisodeInfo* info) const;
  /// Sets them again, for an episode that goes on from a checkpoint.
  void restore_episode(EnvironmentBatch& batch, Index index, const EpisodeInfo& info) const;

  /// Counts a training episode towards the stages that it was played at.
  void add_episode(const Metrics& reported, double episode_return, std::int64_t length);
  /// Moves the schedules to `steps`, and each parameter that has earned it to its next stage.
  /// Returns the new stages' values. The order in which the episodes were added makes no
  /// difference.
  Metrics advance(std::int64_t steps, Index environments);
  /// Sets "curriculum/NAME" for each parameter that is not drawn.
  void log(Metrics& row) const;
  /// A sentence for each parameter that has not reached its last stage.
  std::vector<std::string> unfinished() const;

  /// What another rank needs to start episodes.
  void persist_position(Archive& archive);
  /// By name, so that a resumed run may have other rules.
  void persist(Archive& archive);

 private:
  struct Parameter {
    std::string name{};
    ParameterRule rule{};
    /// Among an episode's numbers.
    std::string label{};
    std::int64_t stage = 0;
    /// The `when` of the episodes that have not been judged yet.
    std::vector<double> scores{};
    /// The episodes in a row that did not report it.
    std::int64_t silent = 0;
  };

  /// Unset for a parameter that is drawn.
  std::optional<double> current_value(const Parameter& parameter) const;

  std::vector<Parameter> parameters_;
  std::int64_t steps_ = 0;
  mutable std::mutex mutex_;  // Guards the steps and the stages.
};

}  // namespace tandem::detail
