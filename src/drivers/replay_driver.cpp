#include "drivers/replay_driver.hpp"

#include "drivers/normalizers.hpp"
#include "drivers/plan_checks.hpp"

namespace tandem::detail {

ReplayDriver::ReplayDriver(DriverSetup setup, const ReplayPlan& plan, Rule<ReplayPlan> rule)
    : Driver(setup.policy, setup.seed, setup.gamma, std::move(setup.algorithm),
             std::move(setup.state)),
      plan_(plan),
      rule_(std::move(rule)),
      replay_(setup.policy.layout(), plan.replay, setup.gamma, plan.n_step) {
  if (setup.normalize_rewards) reward_normalizer_.emplace(setup.gamma);
  if (plan.replay.demonstrations.empty()) return;
  logged_.emplace(setup.policy, plan, setup.gamma, [&](const Segment& segment) {
    outliers().add(segment);
    add_to_statistics(segment);
  });
  set_notice(logged_->notice());
}

void ReplayDriver::add_to_statistics(Segment segment) {
  if (acting().spec().normalized)
    statistics().add(acting().layout(), acting().standardizer(),
                     outliers().limited(segment.observations.row_range(0, segment.steps())));
  if (!reward_normalizer_) return;
  limited_rewards_.clear();
  for (const float reward : segment.rewards) limited_rewards_.push_back(outliers().limited(reward));
  segment.rewards = limited_rewards_;
  reward_normalizer_->add(segment);
}

double ReplayDriver::reward_scale() {
  if (!reward_normalizer_) return 1;
  // Clipping would shrink a rare reward against the others for good, so it limits the scale
  // instead.
  return std::min(reward_normalizer_->scale(),
                  normalized_limit / (outliers().largest_reward() + 1e-30));
}

Transitions ReplayDriver::draw(Replay& from, Index count, std::int64_t steps) {
  if (count == 0) return {};
  const Transitions batch = from.sample(count, random(), steps, &outliers());
  const Replay::Drawn drawn = from.drawn();
  for (const MatrixView rows : {drawn.observations, drawn.next_observations})
    standardize_rows(acting().standardizer(), acting().layout(), rows);
  if (!reward_normalizer_) return batch;
  const double scale = reward_scale();
  for (float& reward : drawn.rewards) reward = static_cast<float>(reward * scale);
  return batch;
}

void ReplayDriver::accept(const Segment& segment) {
  outliers().add(segment);
  add_to_statistics(segment);
  replay_.accept(segment);
  for (Index t = 0; t < segment.steps(); ++t) {
    ++received_steps_;
    if (received_steps_ - emptied_at_ > plan_.warmup_steps &&
        received_steps_ % plan_.update_every == 0)
      updates_due_ += plan_.updates_per_round;
  }
}

void ReplayDriver::advance(std::int64_t steps) {
  if (!mid_round() && acting().spec().normalized) statistics().publish(acting().standardizer());
  --updates_due_;
  const double share = logged_ ? plan_.replay.demonstration_share : 0;
  const auto of_log = static_cast<Index>(std::ceil(share * static_cast<double>(plan_.batch_size)));
  Transitions batch = draw(replay_, plan_.batch_size - of_log, steps);
  if (logged_) batch = logged_->join(batch, draw(logged_->replay(), of_log, steps));
  latest_inputs_ = batch.observations;
  const QReport report = update(batch, steps);
  if (plan_.replay.prioritized && std::ssize(report.errors) != plan_.batch_size)
    refuse("a prioritised replay needs an error for each of the ", plan_.batch_size,
           " rows, but the algorithm's update returned ", report.errors.size());
  if (of_log < plan_.batch_size) replay_.prioritize(report.errors);
  log("train/q_value", report.mean_value / reward_scale());
  count_update();
}

void ReplayDriver::discard(std::uint64_t slot) {
  replay_.discard(slot);
  if (replay_.size() == 0) updates_due_ = 0;
}

void ReplayDriver::persist_position(Archive& archive) {
  if (acting().spec().normalized) statistics().persist(archive, acting().standardizer());
  detail::persist(archive, reward_normalizer_, gamma());
  if (logged_ && !archive.lacks("replay/demonstrations")) {
    std::uint64_t saved = logged_->hash();
    archive.add("replay/demonstrations", saved);
    if (saved != logged_->hash())
      set_notice(text(plan_.replay.demonstrations, " has changed since the run was saved"));
  }
  archive.add("replay/received_steps", received_steps_);
  archive.add("replay/emptied_at", emptied_at_);
  archive.add("replay/updates_due", updates_due_);
  if (archive.flag("replay/stored", archive.keeps_replay())) {
    archive.add("replay/buffer", replay_);
    // Version 1 kept no ranges, and its stored steps must not pass for outliers.
    if (archive.loading() && outliers().empty())
      archive.when_loaded([this] { replay_.show(outliers()); });
  } else if (archive.loading()) {
    // Learning waits for another warm-up's worth of steps.
    replay_.clear();
    emptied_at_ = received_steps_;
    updates_due_ = 0;
  }
}

UpdateSchedule schedule_of(const ReplayPlan& plan, const PolicySpec& policy) {
  require_at_least("batch_size", plan.batch_size, 1);
  require_at_least("warmup_steps", plan.warmup_steps, 0);
  require_at_least("update_every", plan.update_every, 1);
  require_at_least("updates_per_round", plan.updates_per_round, 1);
  require_at_least("n_step", plan.n_step, 1);
  require_unused(policy.network.recurrent.has_value(), "network.recurrent", "ReplayPlan");
  return {.segment_steps = 1,
          .round_steps = plan.update_every,
          .long_rounds = plan.updates_per_round > 1};
}

MemoryEstimate memory_of(const ReplayPlan& plan) {
  return {.batch = static_cast<double>(plan.batch_size), .replay = plan.replay};
}

std::shared_ptr<Driver> make_driver(DriverSetup setup, const ReplayPlan& plan,
                                    Rule<ReplayPlan> rule) {
  return std::make_shared<ReplayDriver>(std::move(setup), plan, std::move(rule));
}

}  // namespace tandem::detail
