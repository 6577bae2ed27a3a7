#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "algorithms/collector.hpp"

namespace tandem::detail {

/// The inside of an `Agent`, which `train` drives in batches.
class AgentCore {
 public:
  AgentCore(std::unique_ptr<Learner> learner, SamplerRecipe recipe);

  void act(std::span<const Request> requests, MatrixView actions);
  void observe(StreamId stream, const Outcome& outcome) {
    collector_.observe(stream, outcome, *learner_);
    ++steps_;
  }
  void end(StreamId stream) { collector_.end(stream, *learner_); }
  /// Takes a segment from another collector.
  void accept(const Segment& segment) {
    learner_->accept(segment);
    steps_ += segment.steps();
  }
  std::int64_t update();

  Learner& learner() const { return *learner_; }
  const SamplerRecipe& recipe() const { return recipe_; }
  const Cadence& cadence() const { return recipe_.cadence; }
  std::int64_t steps() const { return steps_; }
  Index open_streams() const { return collector_.open_streams(); }
  /// A number for a further collector that none has had before.
  std::uint32_t new_source() { return ++sources_; }

 private:
  void keep_lag();

  std::unique_ptr<Learner> learner_;
  SamplerRecipe recipe_;

  /// With a lag, a second actor does the acting, from the learner's past weights.
  std::optional<Actor> lagging_;
  std::vector<Snapshot> past_;
  Collector collector_;
  std::int64_t steps_ = 0;
  std::uint32_t sources_ = 0;
};

inline Actor make_actor(const SamplerRecipe& recipe) {
  return {recipe.policy, recipe.network(recipe.policy.network_spec())};
}

}  // namespace tandem::detail
