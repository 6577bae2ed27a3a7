#include "algorithms/agent_core.hpp"
#include "core/system.hpp"

namespace tandem {
namespace detail {

AgentCore::AgentCore(std::unique_ptr<Learner> learner, SamplerRecipe recipe)
    : learner_(std::move(learner)),
      recipe_(std::move(recipe)),

      lagging_(cadence().lag > 0 ? std::optional(make_actor(recipe_)) : std::nullopt),
      collector_(lagging_ ? *lagging_ : learner_->actor(), recipe_, 0) {}

void AgentCore::act(std::span<const Request> requests, MatrixView actions) {
  // Not in the constructor: the user may overwrite the weights before the first action.
  if (lagging_ && past_.empty()) {
    learner_->actor().save(past_.emplace_back());
    lagging_->load(past_.front());
    past_.resize(cadence().lag + 1, Snapshot(past_.front()));
  }
  collector_.act(requests, steps_, actions);
}

void AgentCore::keep_lag() {
  if (!lagging_ || past_.empty()) return;
  const std::int64_t version = learner_->updates();
  learner_->actor().save(past_[version % std::ssize(past_)]);
  lagging_->load(past_[(version + 1) % std::ssize(past_)]);
}

std::int64_t AgentCore::update() {
  if (cadence().lockstep) {
    if (learner_->waiting_steps() + collector_.open_steps() >= cadence().round_steps)
      collector_.flush(*learner_);
  }
  if (!learner_->due()) return 0;
  const FlushDenormals fast_arithmetic;
  const std::int64_t before = learner_->updates();
  while (learner_->due()) {
    learner_->learn(steps_);
    keep_lag();
  }
  return learner_->updates() - before;
}

AgentCore& core_of(const Agent& agent) { return agent.core(); }
SamplerRecipe recipe_of(const Agent& agent) { return core_of(agent).recipe(); }

}  // namespace detail

namespace {

// Negative ids belong to `train`.
StreamId checked(StreamId stream) {
  if (stream < 0) detail::refuse("a stream's id must be at least 0, not ", stream);
  return stream;
}

}  // namespace

Agent::Agent(std::unique_ptr<detail::Learner> learner, detail::SamplerRecipe recipe)
    : core_(std::make_unique<detail::AgentCore>(std::move(learner), std::move(recipe))) {}
Agent::Agent(Agent&&) noexcept = default;
Agent& Agent::operator=(Agent&&) noexcept = default;
Agent::~Agent() = default;

detail::AgentCore& Agent::core() const {
  if (!core_) detail::refuse("this agent has been moved from");
  return *core_;
}

Action Agent::act_for(StreamId stream, const Values& observation, const Values& mask) {
  const detail::Request request{checked(stream), observation, mask};
  Action action(spec().action);
  core().act({&request, 1}, {action.data(), 1, spec().action.size()});
  return action;
}

void Agent::observe_for(StreamId stream, const Outcome& outcome) {
  core().observe(checked(stream), outcome);
}
void Agent::end(StreamId stream) { core().end(checked(stream)); }
std::int64_t Agent::update() { return core().update(); }
Policy Agent::policy() const { return learner().actor().policy(); }
const EnvironmentSpec& Agent::spec() const { return core().recipe().policy.environment; }
std::int64_t Agent::steps() const { return core().steps(); }
std::int64_t Agent::updates() const { return learner().updates(); }
const Metrics& Agent::metrics() const { return learner().metrics(); }
detail::Learner& Agent::learner() const { return core().learner(); }

}  // namespace tandem
