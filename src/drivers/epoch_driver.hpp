#pragma once

#include "drivers/minibatch_sampler.hpp"
#include "drivers/rollout_driver.hpp"

namespace tandem::detail {

/// The rollout driver for an `EpochPlan`. A round has three stages: it takes the rollout, values
/// its rows a slice at a time, and then does one minibatch's update in each slice.
class EpochDriver final : public RolloutDriver {
 public:
  EpochDriver(DriverSetup setup, const EpochPlan& plan, Rule<EpochPlan> rule)
      : RolloutDriver(std::move(setup)), plan_(plan), rule_(std::move(rule)) {}

  bool due() const override { return mid_round() || waiting_steps() >= plan_.rollout_steps; }
  bool mid_round() const override { return unvalued_rows_ > 0 || minibatches_.remain(); }
  void advance(std::int64_t steps) override;
  void leave() override;

  /// One update on a minibatch, from wherever it comes.
  Flow update(const Minibatch& minibatch, std::int64_t steps);

 private:
  std::span<const float> values_of(const NetworkInput& input);
  void value_more_rows();
  /// Values the segments that start in `most` rows from that one on, and returns how many rows
  /// they have. It returns 0 if the values from acting are of no use.
  Index reuse_values(const RolloutBatch& all, Index first_row, Index most);
  void begin_epochs();
  void drop_shared_round();
  void persist_position(Archive& archive) override;

  EpochPlan plan_;
  Rule<EpochPlan> rule_;
  Index unvalued_rows_ = 0;
  std::vector<float> new_values_;
  // The first and the last row of each segment whose values are being reused.
  std::vector<Index> end_rows_;
  Matrix end_observations_;
  Matrix end_states_;
  MinibatchSampler minibatches_;
};

}  // namespace tandem::detail
