#include "drivers/epoch_driver.hpp"

#include <cmath>
#include <numeric>

#include "drivers/plan_checks.hpp"

namespace tandem::detail {
namespace {

/// How far one row's value may differ between batches of different sizes.
constexpr float value_rounding = 1e-4F;

/// The first segment that starts at that row or later.
Index segment_from(const RolloutBatch& rollout, Index row) {
  return std::ranges::lower_bound(rollout.segments, row, {}, &RolloutSegment::first_row) -
         rollout.segments.begin();
}

/// About `count` rows from `first` on. A recurrent policy's rows are whole segments.
NetworkInput part_of(const RolloutBatch& rollout, Index first, Index count) {
  const NetworkInput& all = rollout.input;
  count = std::min(count, rollout.rows() - first);
  if (all.states.columns() == 0) return {all.observations.row_range(first, count)};
  const Index begin = segment_from(rollout, first);
  const auto lengths = all.lengths.subspan(begin, segment_from(rollout, first + count) - begin);
  return {.observations = all.observations.row_range(
              first, std::accumulate(lengths.begin(), lengths.end(), Index{0})),
          .states = all.states.row_range(begin, std::ssize(lengths)),
          .lengths = lengths};
}

}  // namespace

void EpochDriver::advance(std::int64_t steps) {
  if (!mid_round()) {
    begin_rollout(UpdateSchedule::unlimited);
    unvalued_rows_ = rollout().rows();
  } else if (unvalued_rows_ > 0) {
    value_more_rows();
    if (unvalued_rows_ == 0) begin_epochs();
  } else {
    const Minibatch minibatch = minibatches_.next(batch(), plan_, random());
    if (update(minibatch, steps) == Flow::stop) minibatches_.stop();
    if (!minibatches_.remain()) end_rollout(plan_.batch_size);
  }
}

Flow EpochDriver::update(const Minibatch& minibatch, std::int64_t steps) {
  const Flow flow = rule_.update(minibatch, begin_update(steps, minibatch.rows()));
  if (stepped()) count_update();
  return flow;
}

std::span<const float> EpochDriver::values_of(const NetworkInput& input) {
  rule_.values(input, new_values_);
  if (std::ssize(new_values_) != input.observations.rows())
    refuse("the algorithm's values() gave ", new_values_.size(), " values for ",
           input.observations.rows(), " rows");
  return new_values_;
}

/// As many rows as cost about as much as a minibatch, and enough to be worth a call.
void EpochDriver::value_more_rows() {
  const RolloutBatch all = batch();
  const Index first = all.rows() - unvalued_rows_;
  const Index most = std::max<Index>(4 * plan_.batch_size, 384);
  Index count = reuse_values(all, first, most);
  if (count == 0) {
    // Ending with a segment lets the next slice try to reuse values again.
    const Index last_start = all.segments[segment_from(all, first + most + 1) - 1].first_row;
    const bool aligns = plan_.values_from_acting && last_start > first && most < unvalued_rows_;
    const std::span<const float> values =
        values_of(part_of(all, first, aligns ? last_start - first : most));
    std::ranges::copy(values, all.values.begin() + first);
    count = std::ssize(values);
  }
  unvalued_rows_ -= count;
}

/// Acting has valued every row of a segment but its last. It saw a wild observation as it was,
/// where learning sees it limited, so nothing is reused once there has been one. The host may have
/// written weights since, which no version shows. So each segment's first row is valued again.
Index EpochDriver::reuse_values(const RolloutBatch& all, Index first_row, Index most) {
  const Index first = segment_from(all, first_row);
  if (outliers().active() || first == rollout().size() ||
      all.segments[first].first_row != first_row)
    return 0;
  end_rows_.clear();
  end_states_.resize(0, 0);
  for (Index i = first, end = segment_from(all, first_row + most); i < end; ++i) {
    const Segment segment = rollout().segment(i);
    if (segment.values.empty() || segment.head.version != updates()) break;
    std::ranges::copy(segment.values, all.segments[i].of(all.values).begin());
    end_rows_.push_back(all.segments[i].first_row);
    end_rows_.push_back(all.segments[i].first_row + segment.steps());
    if (segment.last_state.empty()) continue;
    end_states_.append(all.input.states.row_range(i, 1));
    end_states_.append(as_row(segment.last_state));
  }
  if (end_rows_.empty()) return 0;
  gather_rows(all.input.observations, end_rows_, end_observations_);
  const std::span<const float> values =
      values_of({.observations = end_observations_, .states = end_states_});
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const float kept = all.values[end_rows_[i]];
    if (std::abs(values[i] - kept) > value_rounding * (1 + std::abs(kept))) return 0;
    all.values[end_rows_[i + 1]] = values[i + 1];
  }
  return end_rows_.back() + 1 - first_row;
}

void EpochDriver::begin_epochs() {
  rule_.prepare_rollout(batch());
  log_explained_variance();
  minibatches_.start(batch(), plan_.epochs);
  if (ranks() != nullptr) minibatches_.split_among(*ranks(), rollout().steps(), plan_.batch_size);
}

/// Without the other ranks, the remaining epochs would cover only this rank's part of the rollout.
void EpochDriver::drop_shared_round() {
  if (ranks() == nullptr) return;
  minibatches_.stop();
  unvalued_rows_ = 0;
}

void EpochDriver::leave() {
  drop_shared_round();
  RolloutDriver::leave();
}

void EpochDriver::persist_position(Archive& archive) {
  drop_shared_round();  // Ranks save in the middle of a round only as the run ends.
  RolloutDriver::persist_position(archive);
  const RolloutBatch all = batch();
  archive.group("rollout/minibatches", [&] { minibatches_.persist(archive, all); });
  archive.add("rollout/unvalued_rows", unvalued_rows_, 0, minibatches_.remain() ? 0 : all.rows());
  if (!mid_round()) return;
  archive.array("rollout/values", all.values.first(all.rows() - unvalued_rows_));
  if (unvalued_rows_ > 0) return;
  archive.array("rollout/advantages", all.advantages);
  archive.array("rollout/returns", all.returns);
}

UpdateSchedule schedule_of(const EpochPlan& plan, const PolicySpec& policy) {
  require_at_least("rollout_steps", plan.rollout_steps, 1);
  require_at_least("epochs", plan.epochs, 1);
  require_at_least("batch_size", plan.batch_size, 1);
  require_at_least("sequence_steps", plan.sequence_steps, 1);
  return {
      .segment_steps = policy.network.recurrent ? plan.sequence_steps : UpdateSchedule::unlimited,
      .round_steps = plan.rollout_steps,
      .on_policy = true,
      .long_rounds = true,
      .keeps_values = plan.values_from_acting};
}

MemoryEstimate memory_of(const EpochPlan& plan) {
  return {.batch = static_cast<double>(std::min(plan.batch_size, plan.rollout_steps)),
          .waiting = static_cast<double>(plan.rollout_steps)};
}

std::shared_ptr<Driver> make_driver(DriverSetup setup, const EpochPlan& plan,
                                    Rule<EpochPlan> rule) {
  return std::make_shared<EpochDriver>(std::move(setup), plan, std::move(rule));
}

}  // namespace tandem::detail
