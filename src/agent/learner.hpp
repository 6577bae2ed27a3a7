#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>

#include "agent/acting_weights.hpp"
#include "agent/fine_tuner.hpp"
#include "diagnostics/option_changes.hpp"
#include "diagnostics/training_monitor.hpp"
#include "tandem/agent/agent.hpp"

namespace tandem::detail {

/// What is left of an `UpdateBudget`. Its time runs from when it is made.
class BudgetTracker {
 public:
  /// Learning also stops after the slice during which `interrupt`, unless null, has been set.
  BudgetTracker(const UpdateBudget& budget, const std::atomic<bool>* interrupt);

  /// Whether learning may stop before all that is due is done.
  bool limited() const { return budget_.minibatches || budget_.time || interrupt_ != nullptr; }
  bool allows(std::int64_t minibatches_done) const {
    return minibatches_done < budget_.minibatches.value_or(UpdateSchedule::unlimited);
  }
  /// After each slice: whether another is likely to fit, going by the longest so far.
  bool leaves_time();

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  const UpdateBudget& budget_;
  const std::atomic<bool>* interrupt_;
  Clock::time_point start_;
  Seconds elapsed_{};
  Seconds longest_{};
};

/// The learning side of an agent. It takes the driver through its rounds within a budget, publishes
/// the weights, and drops the steps that it cannot keep up with. One thread at a time has it.
class Learner final : public SegmentSink {
 public:
  Learner(std::shared_ptr<Driver> driver, const SamplerSpec& spec)
      : driver_(std::move(driver)),
        schedule_(spec.schedule),
        notice_(spec.notice),
        acting_(*driver_, publisher_, spec),
        monitor_(spec.policy, options_as_json(spec.options), log_) {}

  void accept(const Segment& segment) override {
    driver_->accept(segment);
    if (!driver_->imitates()) monitor_.add(segment, driver_->outliers());
  }

  /// Does the slices that are due and fit. `steps` is the agent's count of environment steps.
  void learn(BudgetTracker& budget, std::int64_t steps);
  /// Does one slice, and returns whether that ended a round.
  bool advance(std::int64_t steps);
  /// Hands the weights as they are now to the publisher.
  void publish(std::int64_t steps) { publisher_.publish(driver_->acting(), steps); }

  /// Drops the oldest waiting steps beyond what that many streams deliver at once, or beyond
  /// `min_kept` if that is more. Returns how many it dropped.
  Index drop_stale(Index streams, Index min_kept = 0);
  /// The same after `learn`. It spares as many steps as the previous budget left waiting.
  Index drop_backlog(Index streams);
  void count_dropped(Index steps);
  void warn_of_dropping();

  void persist(Archive& archive);

  Driver& driver() const { return *driver_; }
  WeightPublisher& publisher() { return publisher_; }
  ActingWeights& acting_weights() { return acting_; }
  FineTuner& fine_tuner() { return fine_tuner_; }
  AgentLog& log() { return log_; }
  TrainingMonitor& monitor() { return monitor_; }

 private:
  std::shared_ptr<Driver> driver_;
  UpdateSchedule schedule_;
  std::string notice_;
  WeightPublisher publisher_;
  ActingWeights acting_;
  FineTuner fine_tuner_;
  AgentLog log_;
  TrainingMonitor monitor_;
  /// The environment steps when the current round began.
  std::int64_t round_start_ = 0;
  std::int64_t dropped_ = 0;
  /// The steps that were left waiting when a budget last ran out.
  Index backlog_ = UpdateSchedule::unlimited;
};

}  // namespace tandem::detail
