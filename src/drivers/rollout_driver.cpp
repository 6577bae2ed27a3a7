#include "drivers/rollout_driver.hpp"

#include "drivers/normalizers.hpp"
#include "drivers/plan_checks.hpp"

namespace tandem::detail {

RolloutDriver::RolloutDriver(DriverSetup setup)
    : Driver(setup.policy, setup.seed, setup.gamma, std::move(setup.algorithm),
             std::move(setup.state)),
      record_size_(acting().heads().size() + setup.extras_size) {
  acting().network().set_mode(Mode::evaluation);
  if (setup.normalize_rewards) reward_normalizer_.emplace(setup.gamma);
}

void RolloutDriver::begin_rollout(Index steps) {
  waiting_.take(steps, rollout_);
  waiting_elsewhere_ = 0;
  index_rollout();
  // A normalised observation is clipped anyway, so only its statistics need the limits.
  const bool normalized = acting().spec().normalized;
  if (!normalized) outliers().limit(rollout_.observations());
  if (outliers().active()) {
    for (float& reward : rollout_.rewards()) reward = outliers().limited(reward);
  }
  for (Index i = 0; i < rollout_.size(); ++i) {
    const Segment segment = rollout_.segment(i);
    if (normalized)
      statistics().add(acting().layout(), acting().standardizer(),
                       outliers().limited(segment.observations.row_range(0, segment.steps())));
    if (reward_normalizer_) reward_normalizer_->add(segment);
  }
  standardize_rows(acting().standardizer(), acting().layout(), rollout_.observations());
  if (reward_normalizer_) reward_normalizer_->apply(rollout_.rewards(), ranks_);
}

void RolloutDriver::index_rollout() {
  discounts_.assign(rollout_.rows(), static_cast<float>(gamma()));
  for (auto* column : {&values_, &advantages_, &returns_}) column->assign(rollout_.rows(), 0);
  segments_.clear();
  lengths_.clear();
  for (auto& slot : latest_) slot.second.reset();  // Clearing would free the nodes.
  for (const Rollout::Entry& entry : rollout_.entries()) {
    if (entry.head.terminated) discounts_[entry.first_row + entry.steps - 1] = 0;
    const Index index = std::ssize(segments_);
    const std::optional<Index> previous = std::exchange(latest_[entry.head.slot], index);
    if (previous && !entry.head.starts) segments_[*previous].next = index;
    segments_.push_back({entry.first_row, entry.steps});
    lengths_.push_back(entry.steps + 1);
  }
}

RolloutBatch RolloutDriver::batch() {
  if (rollout_.size() == 0) return {};
  const ConstMatrixView records = rollout_.records();
  const Index action_size = acting().heads().size();
  return {{.input = {.observations = rollout_.observations(),
                     .states = rollout_.states(),
                     .lengths = lengths_},
           .actions = records.column_range(0, action_size),
           .extras = records.column_range(action_size, records.columns() - action_size),
           .values = values_,
           .advantages = advantages_,
           .returns = returns_},
          rollout_.rewards(),
          discounts_,
          segments_};
}

void RolloutDriver::log_explained_variance() {
  ExplainedVariance fit;
  for (const RolloutSegment& segment : segments_) {
    for (Index row = segment.first_row; row < segment.first_row + segment.steps; ++row)
      fit.add(values_[row], returns_[row]);
  }
  metrics().set("train/explained_variance", fit.value());
}

void RolloutDriver::end_rollout(Index batch_size) {
  statistics().publish(acting().standardizer(), ranks_);
  AnyNetwork& policy = acting().network();
  if (policy.has_buffers()) update_batch_norm(policy, batch_size);
  average_buffers(policy);
  for (const auto& network : other_networks()) average_buffers(*network);
}

/// Moves the running statistics, a minibatch at a time. A minibatch is every n-th row, so that each
/// is a fair sample.
void RolloutDriver::update_batch_norm(AnyNetwork& network, Index batch_size) {
  constexpr Index fewest_rows = 32;
  const ConstMatrixView all = rollout_.observations();
  const Index count = std::max<Index>(1, all.rows() / std::max(batch_size, fewest_rows));
  Matrix rows;
  Matrix states;
  network.set_mode(Mode::training);
  for (Index first = 0; first < count; ++first) {
    rows.assign({all.row(first).data(), (all.rows() - first + count - 1) / count, all.columns(),
                 count * all.stride()});
    // Batch norm comes before any recurrent layer, so the states make no difference.
    states.resize(rows.rows(), network.state_size());
    states.fill(0);
    network.forward({.observations = rows, .states = states});
  }
  network.set_mode(Mode::evaluation);
}

/// Such as batch norm's statistics, which each rank has taken from its own rows.
void RolloutDriver::average_buffers(AnyNetwork& network) {
  if (ranks_ == nullptr || !network.has_buffers()) return;
  std::vector<float> all;
  network.save(all);
  const auto buffers = std::span(all).subspan(network.parameter_count());
  std::vector<double> sums(buffers.begin(), buffers.end());
  ranks_->all_reduce(std::span(sums));
  for (std::size_t i = 0; i < sums.size(); ++i)
    buffers[i] = static_cast<float>(sums[i] / static_cast<double>(ranks_->size()));
  network.load(all);
}

void RolloutDriver::join(Communicator& ranks, std::uint64_t seed) {
  ranks_ = &ranks;
  random() = Random(seed);
  if (!is_secondary(ranks_)) return;
  waiting_ = {};
  statistics().forget();
  if (reward_normalizer_) reward_normalizer_->forget();
}

void RolloutDriver::leave() {
  ranks_ = nullptr;
  waiting_elsewhere_ = 0;
}

void RolloutDriver::synchronize(Index open_steps) {
  const Index own = waiting_.steps() + open_steps;
  auto all = static_cast<double>(own);
  ranks_->all_reduce({&all, 1});
  waiting_elsewhere_ = static_cast<Index>(all) - own;
}

void RolloutDriver::persist_position(Archive& archive) {
  statistics().persist(archive, acting().standardizer());
  detail::persist(archive, reward_normalizer_, gamma());
  const SegmentShape shape{acting().layout(), record_size_, acting().network().state_size()};
  waiting_.persist(archive, "rollout/waiting", shape);
  if (archive.flag("rollout/in_progress", mid_round())) {
    rollout_.persist(archive, "rollout/segments", shape);
  } else if (archive.loading()) {
    rollout_.clear();
  }
  if (archive.loading()) index_rollout();
}

namespace {

/// For a `RolloutPlan`: a round is one update, and one slice.
class WholeRolloutDriver final : public RolloutDriver {
 public:
  WholeRolloutDriver(DriverSetup setup, const RolloutPlan& plan, Rule<RolloutPlan> rule)
      : RolloutDriver(std::move(setup)), plan_(plan), rule_(std::move(rule)) {}

  bool due() const override { return waiting_steps() >= plan_.rollout_steps; }

  void advance(std::int64_t steps) override {
    // Without a policy lag, steps that were left for the next update would be stale by then.
    begin_rollout(plan_.policy_lag ? plan_.rollout_steps : UpdateSchedule::unlimited);
    if (plan_.policy_lag) log_policy_lag();
    rule_.update(batch(), begin_update(steps));
    log_explained_variance();
    count_update();
    end_rollout(UpdateSchedule::unlimited);
  }

 private:
  void log_policy_lag() {
    double total = 0;
    for (const Rollout::Entry& entry : rollout().entries())
      total += static_cast<double>((updates() - entry.head.version) * entry.steps);
    metrics().set("train/policy_lag", total / static_cast<double>(rollout().steps()));
  }

  RolloutPlan plan_;
  Rule<RolloutPlan> rule_;
};

}  // namespace

UpdateSchedule schedule_of(const RolloutPlan& plan, const PolicySpec& /*policy*/) {
  require_at_least("rollout_steps", plan.rollout_steps, 1);
  require_at_least("segment_steps", plan.segment_steps.value_or(1), 1);
  require_at_least("policy_lag", plan.policy_lag.value_or(0), 0);
  if (plan.policy_lag && !plan.segment_steps)
    refuse("the algorithm's plan has a policy_lag, which needs segment_steps");
  return {.segment_steps = plan.segment_steps.value_or(UpdateSchedule::unlimited),
          .round_steps = plan.rollout_steps,
          .on_policy = !plan.policy_lag,
          .policy_lag = plan.policy_lag.value_or(0),
          .asynchronous = plan.policy_lag.has_value()};
}

MemoryEstimate memory_of(const RolloutPlan& plan) {
  return {
      .copies = MemoryEstimate::trained_copies + static_cast<double>(plan.policy_lag.value_or(0)),
      .batch = static_cast<double>(plan.rollout_steps),
      .waiting = static_cast<double>(plan.rollout_steps)};
}

std::shared_ptr<Driver> make_driver(DriverSetup setup, const RolloutPlan& plan,
                                    Rule<RolloutPlan> rule) {
  return std::make_shared<WholeRolloutDriver>(std::move(setup), plan, std::move(rule));
}

}  // namespace tandem::detail
