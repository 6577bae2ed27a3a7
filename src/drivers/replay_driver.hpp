#pragma once

#include <cstdint>

#include "drivers/logged_experience.hpp"
#include "drivers/update_context.hpp"
#include "tandem/drivers/detail/drivers.hpp"
#include "tandem/memory/detail/replay.hpp"

namespace tandem::detail {

/// Keeps a replay buffer, and draws minibatches from it at a fixed ratio to the steps that arrive.
/// Each slice is one update.
class ReplayDriver final : public Driver {
 public:
  ReplayDriver(DriverSetup setup, const ReplayPlan& plan, Rule<ReplayPlan> rule);

  void accept(const Segment& segment) override;
  bool due() const override { return updates_due_ > 0; }
  bool mid_round() const override { return updates_due_ % plan_.updates_per_round != 0; }
  void advance(std::int64_t steps) override;
  void discard(std::uint64_t slot) override;
  bool offline() const override { return logged_ && plan_.replay.demonstration_share == 1; }
  void request_update() override { updates_due_ += plan_.updates_per_round; }
  ConstMatrixView latest_inputs() const override { return latest_inputs_; }

  /// One update on a minibatch, from wherever it comes.
  QReport update(const Transitions& batch, std::int64_t steps) {
    return rule_.update(batch, context_.begin(steps, batch.observations.rows()));
  }
  Replay& replay() { return replay_; }

 private:
  void add_to_statistics(Segment segment);
  /// The factor on the rewards.
  double reward_scale();
  /// Normalised.
  Transitions draw(Replay& from, Index count, std::int64_t steps);
  void persist_position(Archive& archive) override;

  ReplayPlan plan_;
  Rule<ReplayPlan> rule_;
  Replay replay_;
  std::optional<LoggedExperience> logged_;
  /// The replay keeps experience as it came, and each batch is normalised as it is drawn.
  std::optional<RewardNormalizer> reward_normalizer_;
  std::vector<float> limited_rewards_;
  ConstMatrixView latest_inputs_{};
  UpdateContext context_{*this};
  std::int64_t received_steps_ = 0;
  /// The received steps when the replay was last empty. The warm-up counts from there.
  std::int64_t emptied_at_ = 0;
  std::int64_t updates_due_ = 0;
};

}  // namespace tandem::detail
