#include "agent/learner.hpp"

#include <algorithm>

#include "platform/float_mode.hpp"

namespace tandem::detail {

BudgetTracker::BudgetTracker(const UpdateBudget& budget, const std::atomic<bool>* interrupt)
    : budget_(budget), interrupt_(interrupt) {
  if (budget.time) start_ = Clock::now();
}

bool BudgetTracker::leaves_time() {
  if (interrupt_ != nullptr && *interrupt_) return false;
  if (!budget_.time) return true;
  const Seconds now = Clock::now() - start_;
  longest_ = std::max(longest_, now - std::exchange(elapsed_, now));
  return elapsed_ + longest_ < *budget_.time;
}

void Learner::learn(BudgetTracker& budget, std::int64_t steps) {
  const LearningFloatMode mode;
  const bool may_pause = budget.limited() && schedule_.long_rounds;
  const std::int64_t first = driver_->updates();
  bool unpublished = false;
  while (driver_->due() && budget.allows(driver_->updates() - first)) {
    if (may_pause && !acting_.held()) {
      publish(steps);
      acting_.hold();
    }
    unpublished = advance(steps);
    if (unpublished) {
      // A lag needs every version. Subscribers need only the last of this call.
      if (acting_.lagging()) publish(steps);
      acting_.end_round();
    }
    if (!budget.leaves_time()) break;
  }
  if (unpublished && !acting_.lagging() && publisher_.has_subscribers()) publish(steps);
}

bool Learner::advance(std::int64_t steps) {
  // Schedules stay where the round began, so it does not matter how the host slices the round.
  if (!driver_->mid_round()) {
    if (!notice_.empty()) log_.warn_once("backend", notice_);
    if (const std::string own = driver_->take_notice(); !own.empty())
      log_.write(LogLevel::warning, own);
    round_start_ = steps;
    driver_->forget_round();
  }
  const std::int64_t before = driver_->updates();
  driver_->advance(round_start_);
  if (driver_->updates() > before) fine_tuner_.pull(*driver_, schedule_, round_start_);
  if (driver_->mid_round()) return false;

  driver_->forget_round();
  OutlierFilter& outliers = driver_->outliers();
  for (const std::string& warning : outliers.take_warnings())
    log_.write(LogLevel::warning, warning);
  const double horizon = 1 / std::max(1 - driver_->gamma(), 1e-4);
  monitor_.add(driver_->metrics(), outliers.largest_reward(), horizon);
  return true;
}

Index Learner::drop_stale(Index streams, Index min_kept) {
  const Index usual = schedule_.on_policy
                          ? schedule_.round_steps
                          : 2 * std::max(schedule_.round_steps, streams * schedule_.segment_steps);
  const Index count = driver_->drop_stale(std::max(usual, min_kept), schedule_.round_steps);
  count_dropped(count);
  return count;
}

Index Learner::drop_backlog(Index streams) {
  const Index count = driver_->due() ? drop_stale(streams, backlog_) : 0;
  backlog_ = driver_->due() ? driver_->waiting_steps() : UpdateSchedule::unlimited;
  return count;
}

void Learner::count_dropped(Index steps) {
  if (steps == 0) return;
  dropped_ += steps;
  driver_->metrics().set("train/dropped_steps", static_cast<double>(dropped_));
}

void Learner::warn_of_dropping() {
  log_.warn_once("dropping",
                 "steps arrive faster than they are learned from, so some are being dropped; "
                 "the metric train/dropped_steps counts them");
}

void Learner::persist(Archive& archive) {
  driver_->persist(archive);
  archive.add("schedule/round_start", round_start_);
  archive.add("schedule/dropped_steps", dropped_);
  archive.add("schedule/backlog", backlog_, 0, UpdateSchedule::unlimited);
  acting_.persist(archive);
  fine_tuner_.persist(archive, driver_->acting());
}

}  // namespace tandem::detail
