#pragma once

#include <memory>
#include <vector>

#include "run/feed.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// The steps between periodic evaluations; 0 without any.
std::int64_t evaluation_interval(const TrainOptions& options);

/// The environments of a run, and its threads.
class Fleet {
 public:
  Fleet(AgentCore& agent, const EnvironmentSource& source, const TrainOptions& options);

  Feed& feed() { return *feed_; }
  /// The threads that are not samplers.
  Team& team() { return team_; }
  void stop() { feed_.reset(); }
  /// Where the checkpoint has other environments or threads, its episodes end and new ones start.
  void persist(Archive& archive);

  bool can_evaluate() const { return !borrows_ || feed_->between_episodes(); }
  EnvironmentBatch& evaluated() { return *evaluated_; }

 private:
  EnvironmentBatch* make(const EnvironmentSource& source, Index size, std::string_view purpose);
  std::unique_ptr<Feed> make_feed(AgentCore& agent, const TrainOptions& options);

  AgentCore& agent_;
  EnvironmentSpec spec_;
  Index samplers_;
  Team team_;
  std::vector<std::unique_ptr<EnvironmentBatch>> owned_;
  std::vector<EnvironmentBatch*> parts_;
  std::unique_ptr<EnvironmentBatch> joined_;
  EnvironmentBatch* evaluated_ = nullptr;
  bool borrows_ = false;
  std::vector<Index> arrangement_;  // The samplers, then the size of each stepper's batch.
  std::unique_ptr<Feed> feed_;      // Last, so that its threads stop before the environments go.
};

}  // namespace tandem::detail
