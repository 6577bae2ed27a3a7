#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "agent/driver.hpp"
#include "tandem/agent/agent.hpp"

namespace tandem::detail {

/// Protects the policy that an agent starts from, whatever the algorithm. After each update it
/// pulls the policy's weights back: all the way while the critic warms up, and then by a share that
/// fades. The value's own weights in a shared trunk stay free.
class FineTuner {
 public:
  /// Holds the weights that `policy` has now.
  void start(ActingNetwork& policy, const FineTuning& options) {
    options_ = options;
    origin_.reset();
    anchor_ = policy.network().twin();
    log_deviations_.assign(policy.log_deviations().begin(), policy.log_deviations().end());
    weights_.clear();
  }
  void stop() { anchor_.reset(); }

  /// Settles what the options leave unset, for a run of that many steps if that is known.
  void settle(const UpdateSchedule& schedule, std::optional<std::int64_t> run_steps) {
    if (!anchor_) return;
    const std::int64_t usual = schedule.on_policy
                                   ? 10 * schedule.round_steps
                                   : std::max<std::int64_t>(200 * schedule.round_steps, 5000);
    if (!options_.warmup_steps)
      options_.warmup_steps = run_steps ? std::min(usual, *run_steps / 5) : usual;
    // A Q network needs long to learn where the actions lead that the policy has never taken.
    const std::int64_t least = schedule.on_policy ? 0 : 10 * usual;
    if (!options_.hold_steps)
      options_.hold_steps = run_steps ? std::max(*run_steps / 2, least) : 10 * usual;
  }

  /// After an update in the round that began at that step.
  void pull(Driver& driver, const UpdateSchedule& schedule, std::int64_t steps) {
    if (!anchor_) return;
    settle(schedule, std::nullopt);
    if (!origin_) origin_ = steps;
    const std::int64_t past = steps - *origin_ - options_.warmup_steps.value_or(0);
    if (past >= options_.hold_steps) {
      driver.metrics().set("train/hold", 0);
      return stop();
    }
    // Under Adam the weights then stay within a distance that grows about evenly from 0.
    const double faded =
        past < 0 ? 0
                 : static_cast<double>(past) / static_cast<double>(options_.hold_steps.value_or(1));
    const auto share = static_cast<float>(
        std::max((1 - faded) * (1 - faded) / (1 + 200 * faded), share_to_act_alike(driver, faded)));
    driver.metrics().set("train/hold", share);

    ActingNetwork& policy = driver.acting();
    if (weights_.empty()) flatten(policy);
    policy.network().save(own_);
    for (Index i = 0; i < policy.network().parameter_count(); ++i)
      own_[i] = std::lerp(own_[i], weights_[i], share * held_[i]);
    policy.network().load(own_);
    own_.assign(policy.log_deviations().begin(), policy.log_deviations().end());
    for (std::size_t i = 0; i < own_.size(); ++i)
      own_[i] = std::lerp(own_[i], log_deviations_[i], share);
    policy.set_log_deviations(own_);
  }

  void persist(Archive& archive, ActingNetwork& policy) {
    // Version 1 had no such state.
    if (archive.lacks("fine_tuning") || !archive.flag("fine_tuning/active", anchor_ != nullptr))
      return stop();
    if (archive.loading() && !anchor_) start(policy, {});
    weights_.clear();
    archive.add("fine_tuning/warmup_steps", options_.warmup_steps);
    archive.add("fine_tuning/hold_steps", options_.hold_steps);
    archive.add("fine_tuning/first_step", origin_);
    archive.array<float>("fine_tuning/log_deviations", log_deviations_);
    anchor_->persist(archive, "fine_tuning/network");
  }

 private:
  /// An actor that follows a Q network's gradient moves the same way in every update, so that a
  /// short distance in the weights is a long one in the actions. This share keeps the actions' root
  /// mean square change, in half their range, within a limit that grows.
  double share_to_act_alike(Driver& driver, double faded) {
    constexpr Index most_rows = 64;
    ConstMatrixView rows = driver.latest_inputs();
    if (rows.rows() == 0 || faded == 0) return 0;
    rows = rows.row_range(0, std::min(rows.rows(), most_rows));
    const ConstMatrixView first = anchor_->step(rows, {});
    const ConstMatrixView now = driver.acting().network().step(rows, {});
    const Index actions = driver.acting().heads().size();
    double squares = 0;
    for (Index row = 0; row < rows.rows(); ++row) {
      for (Index i = 0; i < actions; ++i)
        squares += std::pow(std::tanh(now(row, i)) - std::tanh(first(row, i)), 2);
    }
    const double change = std::sqrt(squares / static_cast<double>(rows.rows() * actions));
    const double limit = faded / 2;
    return change > limit ? 1 - limit / change : 0;
  }

  /// A flat array is in its backend's own order, so the value's weights are found by writing them.
  void flatten(const ActingNetwork& policy) {
    anchor_->save(weights_);
    Weights marks = anchor_->read();
    const PolicySpec& spec = policy.spec();
    const bool has_value = spec.kind == PolicyKind::stochastic && spec.extra_outputs == 1;
    for (auto& [name, array] : marks) {
      std::ranges::fill(array.values, 1.0F);
      if (has_value && name.starts_with("output."))
        std::ranges::fill(std::span(array.values).last(array.values.size() / array.shape.front()),
                          0.0F);
    }
    const std::unique_ptr<AnyNetwork> marked = anchor_->twin();
    marked->write(marks);
    marked->save(held_);
  }

  FineTuning options_;
  /// The step of the first update.
  std::optional<std::int64_t> origin_;
  /// Null unless a policy is held.
  std::unique_ptr<AnyNetwork> anchor_;
  std::vector<float> log_deviations_;
  std::vector<float> weights_;  // The anchor's.
  std::vector<float> held_;     // 1 for each weight that is pulled back.
  std::vector<float> own_;
};

}  // namespace tandem::detail
