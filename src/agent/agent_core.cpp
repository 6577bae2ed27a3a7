#include "agent/agent_core.hpp"

#include <chrono>

#include "platform/float_mode.hpp"

namespace tandem::detail {
/// Says whether another piece is likely to fit, going by the longest so far.
class AgentCore::Stopwatch {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit Stopwatch(std::optional<Seconds> limit) : limit_(limit) {
    if (limit_) start_ = Clock::now();
  }

  bool lap_leaves_time() {
    if (!limit_) return true;
    const Seconds now = Clock::now() - start_;
    longest_ = std::max(longest_, now - std::exchange(elapsed_, now));
    return elapsed_ + longest_ < *limit_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<Seconds> limit_;
  Clock::time_point start_;
  Seconds elapsed_{};
  Seconds longest_{};
};

AgentCore::AgentCore(std::unique_ptr<Learner> learner, SamplerSpec recipe)
    : learner_(std::move(learner)),
      recipe_(std::move(recipe)),
      pacer_(*learner_, cadence()),
      collector_(learner_->actor(), recipe_, 0) {}

SegmentSink& AgentCore::sink() {
  if (relay_ != nullptr) return *relay_;
  return *learner_;
}

Actor& AgentCore::settled() {
  if (relay_ != nullptr) return relay_->actor();
  return holding_ ? *stand_in_ : learner_->actor();
}

Actor& AgentCore::acting() {
  if (relay_ != nullptr || cadence().lag == 0) return settled();
  // Not in the constructor: the user may overwrite the weights before the first action.
  if (past_.empty()) {
    hold(learner_->actor());
    past_.resize(cadence().lag + 1, held_);
  }
  return *stand_in_;
}

void AgentCore::hold(const Actor& source) {
  if (!stand_in_) stand_in_.emplace(make_acting_network(recipe_));
  source.save(held_);
  stand_in_->load(held_);
}

void AgentCore::keep_lag() {
  if (past_.empty()) return;
  const std::int64_t version = learner_->updates();
  learner_->actor().save(past_[version % std::ssize(past_)]);
  stand_in_->load(past_[(version + 1) % std::ssize(past_)]);
}

void AgentCore::act(std::span<const ActRequest> requests, MatrixView actions) {
  const std::scoped_lock lock(turn_);
  if (relay_ != nullptr) relay_->rethrow();
  collector_.act(acting(), requests, steps_, actions);
}

void AgentCore::observe(std::span<const StepReport> reports) {
  const std::scoped_lock lock(turn_);
  collector_.observe(reports, sink());
  add_steps(std::ssize(reports));
  feed_relay();
}

void AgentCore::end(StreamId stream) {
  const std::scoped_lock lock(turn_);
  collector_.end(stream, sink());
  feed_relay();
}

void AgentCore::end(Streams which) {
  const std::scoped_lock lock(turn_);
  end_in_turn(which);
  feed_relay();
}

void AgentCore::accept(const Rollout& experience) {
  const std::scoped_lock lock(turn_);
  experience.send_to(sink());
  add_steps(experience.steps());
}

bool AgentCore::round_is_complete() const {
  return cadence().lockstep &&
         learner_->waiting_steps() + collector_.open_steps() >= cadence().round_steps;
}

bool AgentCore::cut_is_due() const {
  if (!cadence().lockstep) return false;
  if (steps_ - cut_at_ >= cadence().round_steps) return true;
  return relay_ == nullptr && !learner_->mid_round() && round_is_complete();
}

void AgentCore::cut() {
  collector_.flush(sink());
  cut_at_ = steps_;
}

void AgentCore::feed_relay() {
  if (relay_ == nullptr) return;
  // A round of a fixed length goes whole, or episodes that end early would be favoured.
  if (cadence().fixed_rounds()) {
    if (!cut_is_due()) return;
    cut();
  }
  relay_->send(steps_, collector_.most_streams());
}

std::int64_t AgentCore::update(const UpdateBudget& budget, const std::atomic<bool>* interrupt) {
  const std::scoped_lock lock(turn_);
  if (relay_ != nullptr) {
    relay_->rethrow();
    const std::int64_t now = relay_->actor().version();
    return now - std::exchange(reported_updates_, now);
  }
  Stopwatch watch(budget.time);
  if (cut_is_due()) cut();
  if (!learner_->due()) return 0;
  const std::int64_t before = learner_->updates();
  learn(budget, watch, interrupt);
  if (learner_->due() && pacer_.drop_stale(collector_.most_streams(), backlog_) > 0)
    log_.warn_of_dropping();
  backlog_ = learner_->due() ? learner_->waiting_steps() : UpdateSchedule::unlimited;
  return learner_->updates() - before;
}

void AgentCore::learn(const UpdateBudget& budget, Stopwatch& watch,
                      const std::atomic<bool>* interrupt) {
  const LearningFloatMode mode;
  const bool may_pause = (budget.minibatches || budget.time) && cadence().long_rounds;
  const std::int64_t first = learner_->updates();
  while (learner_->due() &&
         learner_->updates() - first < budget.minibatches.value_or(UpdateSchedule::unlimited)) {
    if (may_pause && !holding_) {
      hold(learner_->actor());
      holding_ = true;
    }
    if (pacer_.step(steps_)) holding_ = false;
    keep_lag();
    if (!watch.lap_leaves_time() || (interrupt != nullptr && *interrupt)) break;
  }
}

void AgentCore::join(Communicator& peers, std::uint32_t source) {
  const std::scoped_lock lock(turn_);
  // The host's own streams are rank 0's business, and the learner drops their copies' steps.
  if (follows(&peers)) end_in_turn(Streams::all);
  collector_.join(&peers, derive_seed(recipe_.seed, SeedUse::exploration, source));
  learner_->join(&peers, derive_seed(recipe_.seed, SeedUse::learning, source));
}

void AgentCore::leave() {
  const std::scoped_lock lock(turn_);
  collector_.join(nullptr, 0);
  learner_->join(nullptr, 0);
}

void AgentCore::pool(std::int64_t their_steps) {
  const std::scoped_lock lock(turn_);
  add_steps(their_steps);
  if (cadence().fixed_rounds()) cut();
  learner_->pool();
}

void AgentCore::attach(Relay& relay) {
  const std::scoped_lock lock(turn_);
  if (relay_ != nullptr) refuse("this agent has a BackgroundLearner already");
  reported_updates_ = settled().version();
  relay.begin(settled(), steps_, collector_.most_streams());
  relay_ = &relay;
}

void AgentCore::detach() {
  const std::scoped_lock lock(turn_);
  Relay& relay = *std::exchange(relay_, nullptr);
  past_.clear();
  holding_ = false;
  relay.finish(collector_);
  if (!learner_->mid_round()) return;
  hold(relay.actor());
  holding_ = true;
}

std::unique_lock<std::mutex> AgentCore::take_turn(std::string_view user) {
  std::unique_lock lock(turn_);
  if (relay_ != nullptr)
    refuse(user, " needs the learner, which a BackgroundLearner has; stop() that first");
  return lock;
}

void AgentCore::start_from(const Policy& policy) {
  const auto turn = take_turn("start_from()");
  if (steps_ > 0 || collector_.open_streams() > 0)
    refuse("start_from() needs an agent that has not acted yet");
  try {
    learner_->actor().adopt(policy);
  } catch (const InputError& error) {
    refuse("cannot start from this policy: ", error.what());
  }
  learner_->follow_actor();
  past_.clear();
}

void AgentCore::persist(Archive& archive) {
  std::int64_t steps = steps_;
  archive.add("steps", steps);
  steps_ = steps;
  archive.add("seed", recipe_.seed);
  archive.add("sources", sources_);
  archive.add("cut_at", cut_at_);
  archive.add("backlog", backlog_, 0, UpdateSchedule::unlimited);
  archive.add("learner", *learner_);
  archive.add("pacer", pacer_);
  archive.add("collector", collector_);
  persist_stand_in(archive);
}

void AgentCore::persist_stand_in(Archive& archive) {
  archive.add("holding", holding_);
  const bool lags = archive.flag("lags", !past_.empty());
  archive.require(!lags || cadence().lag > 0, "lags");
  past_.resize(lags ? cadence().lag + 1 : 0);
  if (!holding_ && !lags) return;
  if (!stand_in_) stand_in_.emplace(make_acting_network(recipe_));
  archive.add("stand_in", *stand_in_);
  if (!lags) return;
  // A snapshot is in the backend's own order, so each goes through an actor.
  Actor medium = make_acting_network(recipe_);
  for (std::size_t i = 0; i < past_.size(); ++i) {
    if (!archive.loading()) medium.load(past_[i]);
    archive.add(text("past", i), medium);
    medium.save(past_[i]);
  }
}

Policy AgentCore::policy() {
  const std::scoped_lock lock(turn_);
  return settled().policy();
}

Metrics AgentCore::metrics() {
  const std::scoped_lock lock(turn_);
  return relay_ != nullptr ? relay_->metrics() : learner_->metrics();
}

std::int64_t AgentCore::updates() {
  const std::scoped_lock lock(turn_);
  return relay_ != nullptr ? relay_->actor().version() : learner_->updates();
}

bool AgentCore::update_due() {
  const std::scoped_lock lock(turn_);
  if (relay_ != nullptr) return false;
  return learner_->due() || round_is_complete();
}

Index AgentCore::open_streams() {
  const std::scoped_lock lock(turn_);
  return collector_.open_streams();
}

}  // namespace tandem::detail
