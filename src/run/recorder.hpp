#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/learners.hpp"
#include "env/curriculum_state.hpp"
#include "run/evaluation/evaluation_episodes.hpp"
#include "tandem/metrics/metrics_writer.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

inline constexpr std::string_view bad_episodes_metric = "rollout/bad_episodes";
/// Starts the name of each number that the final episodes reported.
inline constexpr std::string_view final_info_prefix = "final/";

/// Makes a run's rows of metrics. When one is due and what it holds, times aside, follow from what
/// a checkpoint keeps, so a resumed run writes the rows of one that never stopped. Steps are the
/// agent's own.
class Recorder {
 public:
  Recorder(const Learners& learners, const TrainOptions& options,
           const CurriculumState& curriculum);

  /// Once any checkpoint is loaded. Refuses a folder with the rows of another run.
  void open();

  void add(const EpisodeEvent& episode, const Metrics& info);
  void add(const Evaluation& evaluation, const Metrics& info);
  /// The mean of the latest training episodes, if there have been any.
  std::optional<double> recent_return() const;

  /// `steps` is the agent's count.
  bool due(std::int64_t steps) const {
    return steps >= next_ || (evaluated_at_ == steps && steps > recorded_at_) || owes_start_;
  }
  /// Does nothing if this step has its row. `score` is the run's own, at its end.
  Flow record(const Progress& progress, std::int64_t episodes,
              const std::optional<PlayedEpisodes>& score = {});

  /// A checkpoint counts on the rows before it.
  void sync();
  /// Leaves the files with this run's rows and no later ones.
  void close();

  void persist(Archive& archive);

 private:
  void plan_next();
  void rewind();

  const Learners& learners_;
  const TrainOptions& options_;
  const CurriculumState& curriculum_;
  std::optional<MetricsWriter> writer_;
  bool rewound_ = false;
  /// Whether the policy that the run starts from has been evaluated, and has no row yet.
  bool owes_start_ = false;
  std::int64_t next_ = 0;

  std::int64_t recorded_at_;
  std::int64_t recorded_updates_;
  std::vector<double> returns_;  // Of the latest episodes, oldest first.
  std::vector<double> lengths_;
  std::vector<Metrics> infos_;  // Of the latest that reported any number.
  std::int64_t evaluated_at_ = 0;
  double evaluated_return_ = 0;
  double evaluated_length_ = 0;
  Metrics evaluated_info_;
};

}  // namespace tandem::detail
