#include "agent/agent_core.hpp"

#include "core/legal_action.hpp"
#include "policy/policy_data.hpp"

namespace tandem::detail {

AgentCore::AgentCore(std::shared_ptr<Driver> driver, SamplerSpec spec)
    : spec_(std::move(spec)),
      learner_(std::move(driver), spec_),
      collector_(learner_.driver().acting(), spec_, 0) {}

SegmentSink& AgentCore::sink() {
  if (background_ != nullptr) return *background_;
  return learner_;
}

void AgentCore::act(std::span<const ActRequest> requests, MatrixView actions) {
  const std::scoped_lock lock(mutex_);
  act_locked(requests, actions);
}

void AgentCore::act_locked(std::span<const ActRequest> requests, MatrixView actions) {
  if (background_ != nullptr) background_->rethrow();
  ActingNetwork& network =
      background_ != nullptr ? background_->acting() : learner_.acting_weights().for_acting(steps_);
  collector_.act(network, requests, steps_, actions);
}

void AgentCore::observe(std::span<const StepReport> reports) {
  const std::scoped_lock lock(mutex_);
  observe_locked(reports);
}

void AgentCore::observe_locked(std::span<const StepReport> reports) {
  collector_.observe(reports, sink());
  add_steps(std::ssize(reports));
  send_to_background();
}

void AgentCore::take_turns(std::span<const ActRequest> requests, MatrixView actions) {
  const std::scoped_lock lock(mutex_);
  take_turns_locked(requests, actions);
}

void AgentCore::take_turns_locked(std::span<const ActRequest> requests, MatrixView actions) {
  late_reports_.clear();
  for (const ActRequest& request : requests) {
    if (collector_.awaits(request.stream)) {
      late_reports_.push_back({.stream = request.stream,
                               .next_observation = request.observation,
                               .next_mask = request.mask});
    } else {
      collector_.require_valid(request);  // Or acting could refuse it after the others' answers.
    }
  }
  observe_locked(late_reports_);
  act_locked(requests, actions);
}

void AgentCore::label(StreamId stream, std::span<const float> shown) {
  const std::scoped_lock lock(mutex_);
  collector_.label(stream, shown);
}

void AgentCore::demonstrate(const ActRequest& request, std::span<const float> shown,
                            std::span<float> own) {
  const std::scoped_lock lock(mutex_);
  if (!driver().imitates() || driver().offline())
    refuse(
        "demonstrate() needs an Imitator that has no data; this agent can start_from its policy");
  require_legal_action(spec_.policy.environment.action, shown, collector_.require_valid(request));
  take_turns_locked({&request, 1}, {own.data(), 1, std::ssize(own)});
  collector_.label(request.stream, shown);
}

void AgentCore::request_update() {
  if (!driver().offline()) return;
  const std::scoped_lock lock(mutex_);
  if (driver().due() || driver().finished()) return;
  add_steps(1);
  driver().request_update();
}

void AgentCore::add_reward(std::span<const StreamId> streams, double reward) {
  const std::scoped_lock lock(mutex_);
  collector_.add_reward(streams, reward);
}

void AgentCore::finish(std::span<const StreamId> streams) {
  const std::scoped_lock lock(mutex_);
  const std::vector<float> unseen(spec_.policy.environment.observation.size(),
                                  std::numeric_limits<float>::quiet_NaN());
  late_reports_.clear();
  for (const StreamId stream : streams) {
    if (collector_.awaits(stream)) {
      late_reports_.push_back({.stream = stream, .next_observation = unseen, .terminated = true});
    } else if (collector_.is_open(stream)) {
      refuse("finish() cannot end stream ", stream, ", whose latest action observe() has answered ",
             "already; in a game, use take_turn() and add_reward() in place of observe()");
    }
  }
  observe_locked(late_reports_);
}

bool AgentCore::awaits(StreamId stream) {
  const std::scoped_lock lock(mutex_);
  return collector_.awaits(stream);
}

void AgentCore::end(StreamId stream) {
  const std::scoped_lock lock(mutex_);
  collector_.end(stream, sink());
  send_to_background();
}

void AgentCore::end(Streams which) {
  const std::scoped_lock lock(mutex_);
  end_locked(which);
  send_to_background();
}

bool AgentCore::discard(StreamId stream) {
  const std::scoped_lock lock(mutex_);
  if (!collector_.is_open(stream)) return false;
  if (const std::optional<std::uint64_t> slot = collector_.discard(stream))
    background_ != nullptr ? background_->discard(*slot) : driver().discard(*slot);
  if (background_ == nullptr && !driver().mid_round() && learner_.acting_weights().held())
    learner_.acting_weights().end_round();
  return true;
}

void AgentCore::accept(const Rollout& experience, Index new_steps) {
  const std::scoped_lock lock(mutex_);
  experience.send_to(sink());
  add_steps(new_steps);
}

bool AgentCore::rollout_is_full() const {
  return schedule().on_policy && pending_steps() >= schedule().round_steps;
}

bool AgentCore::cut_is_due() const {
  if (!schedule().on_policy) return false;
  if (steps_ - last_cut_ >= schedule().round_steps) return true;
  return background_ == nullptr && !driver().mid_round() && rollout_is_full();
}

void AgentCore::cut_rollout() {
  collector_.flush(sink());
  last_cut_ = steps_;
}

void AgentCore::send_to_background() {
  if (background_ == nullptr) return;
  // A rollout of a fixed length goes whole, or episodes that end early would be favoured.
  if (schedule().fixed_rounds()) {
    if (!cut_is_due()) return;
    cut_rollout();
  }
  background_->send(steps_, collector_.most_streams());
}

std::int64_t AgentCore::update(const UpdateBudget& budget, const std::atomic<bool>* interrupt) {
  const std::scoped_lock lock(mutex_);
  if (background_ != nullptr) {
    background_->rethrow();
    const std::int64_t now = background_->acting().version();
    return now - std::exchange(reported_updates_, now);
  }
  BudgetTracker tracker(budget, interrupt);
  if (cut_is_due()) cut_rollout();
  if (!driver().due()) return 0;
  const std::int64_t before = driver().updates();
  learner_.learn(tracker, steps_);
  if (learner_.drop_backlog(collector_.most_streams()) > 0) learner_.warn_of_dropping();
  return driver().updates() - before;
}

void AgentCore::start_from(const Policy& policy, bool is_clone,
                           std::span<const std::string> new_fields) {
  const auto lock = lock_learner("start_from()");
  if (steps_ > 0 || collector_.open_streams() > 0)
    refuse("start_from() needs an agent that has not acted yet");
  try {
    driver().start_from(policy, new_fields, is_clone);
  } catch (const InputError& error) {
    refuse("cannot start from this policy: ", error.what());
  }
  learner_.acting_weights().reset();
  learner_.monitor().assume_trained();
  started_from_policy_ = true;
  learner_.fine_tuner().stop();
  if (!is_clone || driver().imitates()) return;
  if (const std::vector<float>& widths = data_of(policy).log_deviations; !widths.empty())
    driver().acting().set_log_deviations(widths);
  if (driver().has_critic()) {
    learner_.fine_tuner().start(driver().acting(), {});
  } else if (spec_.policy.kind == PolicyKind::q_values ||
             spec_.policy.kind == PolicyKind::dueling_q_values) {
    driver().set_notice(
        "a clone's outputs are no Q values, so learning will soon overwrite them. Fine-tune it "
        "with ppo, or give its demonstrations as replay.demonstrations");
  }
}

void AgentCore::fine_tune(const FineTuning& options) {
  const auto lock = lock_learner("set_fine_tuning()");
  if (!started_from_policy_ || steps_ > 0 || driver().updates() > 0)
    refuse("fine_tuning needs an agent that has started from a policy, and has not learned yet");
  if (!driver().has_critic())
    refuse("fine_tuning needs an algorithm with a critic, such as ppo or sac");
  learner_.fine_tuner().start(driver().acting(), options);
}

void AgentCore::join(Communicator& ranks, std::uint32_t worker) {
  const std::scoped_lock lock(mutex_);
  // Every rank starts as a copy of rank 0, whose open episodes must count only once.
  if (is_secondary(&ranks)) end_locked(Streams::all);
  collector_.join(ranks, derive_seed(spec_.seed, SeedUse::exploration, worker));
  driver().data_parallel()->join(ranks, derive_seed(spec_.seed, SeedUse::learning, worker));
}

void AgentCore::leave() {
  const std::scoped_lock lock(mutex_);
  collector_.leave();
  driver().data_parallel()->leave();
}

void AgentCore::synchronize(std::int64_t their_steps) {
  const std::scoped_lock lock(mutex_);
  add_steps(their_steps);
  driver().data_parallel()->synchronize(collector_.open_steps());
}

void AgentCore::attach(LearnerProxy& proxy) {
  const std::scoped_lock lock(mutex_);
  if (background_ != nullptr) refuse("this agent has a BackgroundLearner already");
  if (driver().offline())
    refuse(
        "a BackgroundLearner needs an agent that learns from its steps, and not from a file alone");
  const ActingNetwork& latest = learner_.acting_weights().latest();
  reported_updates_ = latest.version();
  learner_.acting_weights().reset();
  proxy.begin(latest, steps_, collector_.most_streams());
  background_ = &proxy;
}

void AgentCore::detach() {
  const std::scoped_lock lock(mutex_);
  std::exchange(background_, nullptr)->finish(collector_);
  if (driver().mid_round()) learner_.acting_weights().hold();
}

std::unique_lock<std::mutex> AgentCore::lock_learner(std::string_view caller) {
  std::unique_lock lock(mutex_);
  if (background_ != nullptr)
    refuse(caller, " needs the learner, which a BackgroundLearner has; stop() that first");
  return lock;
}

void AgentCore::persist(Archive& archive) {
  std::int64_t steps = steps_;
  archive.add("counters/steps", steps);
  steps_ = steps;
  archive.add("counters/workers", workers_);
  archive.add("seed", spec_.seed);
  archive.add("schedule/last_cut", last_cut_);
  learner_.persist(archive);
  archive.add("episodes", collector_);
}

Policy AgentCore::policy() {
  const std::scoped_lock lock(mutex_);
  return (background_ != nullptr ? background_->acting() : learner_.acting_weights().latest())
      .policy();
}

void AgentCore::normalize(MatrixView rows) {
  const auto lock = lock_learner("network_input()");
  driver().acting().standardizer().apply(driver().acting().layout(), rows);
}

Metrics AgentCore::metrics() {
  const std::scoped_lock lock(mutex_);
  return background_ != nullptr ? background_->metrics() : driver().metrics();
}

std::int64_t AgentCore::updates() {
  const std::scoped_lock lock(mutex_);
  return background_ != nullptr ? background_->acting().version() : driver().updates();
}

bool AgentCore::update_due() {
  const std::scoped_lock lock(mutex_);
  return background_ == nullptr &&
         (driver().due() || rollout_is_full() || (driver().offline() && !driver().finished()));
}

Index AgentCore::open_streams() {
  const std::scoped_lock lock(mutex_);
  return collector_.open_streams();
}

}  // namespace tandem::detail
