#pragma once

#include <memory>
#include <vector>

#include "rollout/environment_pool.hpp"
#include "rollout/experience_source.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// The steps between periodic evaluations; 0 without any.
std::int64_t evaluation_interval(const TrainOptions& options);

/// The environments of a run, and its threads.
class Fleet {
 public:
  Fleet(AgentCore& agent, const EnvironmentSource& source, const TrainOptions& options);

  ExperienceSource& feed() { return *feed_; }
  /// The threads that are not samplers.
  ThreadPool& team() { return threads_; }
  void stop() { feed_.reset(); }
  /// Where the checkpoint has other environments or threads, its episodes end and new ones start.
  void persist(Archive& archive);

  bool can_evaluate() const { return !borrows_ || feed_->between_episodes(); }
  EnvironmentBatch& evaluated() { return *evaluated_; }

 private:
  /// These two return the first batch that this process steps, if there is one.
  const EnvironmentBatch* make_feed(const TrainOptions& options);
  const EnvironmentBatch* make_rank_feed(const TrainOptions& options);

  AgentCore& agent_;
  EnvironmentPool pool_;
  Index samplers_;
  ThreadPool threads_;
  EnvironmentBatch* evaluated_ = nullptr;
  bool borrows_ = false;
  /// The samplers, then the size of each stepper's batch. Empty with ranks, whose episodes are not
  /// saved.
  std::vector<Index> arrangement_;
  std::unique_ptr<ExperienceSource>
      feed_;  // Last, so that its threads stop before the environments go.
};

}  // namespace tandem::detail
