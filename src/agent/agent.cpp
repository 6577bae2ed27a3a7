#include <algorithm>
#include <cmath>

#include "agent/agent_core.hpp"
#include "agent/checkpoint.hpp"
#include "core/attempt.hpp"
#include "policy/policy_data.hpp"
#include "policy/transfer.hpp"

namespace tandem {
namespace {

using detail::refuse;

// Negative ids belong to `train`.
StreamId checked(StreamId stream) {
  if (stream < 0) refuse("a stream's id must be at least 0, not ", stream);
  return stream;
}

void require_distinct(std::span<const StreamId> streams) {
  std::vector<StreamId> sorted(streams.begin(), streams.end());
  if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
  if (!sorted.empty()) checked(sorted.front());
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
    refuse("the batch has stream ", *twice, " twice");
}

Matrix rows_of(std::string_view what, const Values& values, Index rows, Index columns) {
  const detail::Extents& given = extents_of(values);
  if (given.size != rows * columns)
    refuse(what, " are ", given.size, " values, but ", rows, " streams need ", columns, " each");
  if (!given.flat() && rows > 1 && given.first != rows)
    refuse(what, " have ", given.first, " rows, but need one for each of the ", rows,
           " streams; are they transposed?");
  if (rows > 1 && given.last == detail::Extents::ragged)
    refuse(what, " have rows of differing lengths");
  Matrix made(rows, columns);
  values.copy_to(made.flat());
  return made;
}

Matrix optional_rows_of(std::string_view what, const Values& values, Index rows, Index columns) {
  return values.size() == 0 ? Matrix(rows, 0) : rows_of(what, values, rows, columns);
}

Matrix observation_rows(std::string_view what, const Values& values, Index rows,
                        const Space& space) {
  Matrix made = rows_of(what, values, rows, space.size());
  const detail::Extents& given = extents_of(values);
  detail::Extents row{.size = space.size(), .space = given.space, .rows = given.rows};
  if (given.last != space.size()) {
    row.first = given.first;
    row.last = given.last;
  }
  const Space* order = rows > 0 ? detail::other_order("each observation", space, row) : nullptr;
  for (Index i = 0; order != nullptr && i < rows; ++i)
    detail::copy_by_name(*order, values, space, made.row(i), i * space.size());
  return made;
}

bool flag(std::string_view what, const Matrix& flags, Index row) {
  const float value = flags.columns() > 0 ? flags(row, 0) : 0;
  if (value != 0 && value != 1) refuse(what, "[", row, "] is ", value, ", but must be 0 or 1");
  return value == 1;
}

using Acting = void (detail::AgentCore::*)(std::span<const detail::ActRequest>, MatrixView);

Action act_once(const Agent& agent, Acting act, const detail::ActRequest& request) {
  Action action(agent.spec().action);
  (detail::core_of(agent).*act)({&request, 1}, {action.data(), 1, action.space().size()});
  return action;
}

Matrix act_on_rows(const Agent& agent, Acting act, std::span<const StreamId> streams,
                   const Values& observations, const Values& masks) {
  require_distinct(streams);
  const Index count = std::ssize(streams);
  const Matrix seen =
      observation_rows("the observations", observations, count, agent.spec().observation);
  const Matrix legal = optional_rows_of("the masks", masks, count, agent.spec().mask_size());
  std::vector<detail::ActRequest> requests;
  requests.reserve(count);
  for (Index i = 0; i < count; ++i) requests.push_back({streams[i], seen.row(i), legal.row(i)});
  Matrix actions(count, agent.spec().action.size());
  if (count > 0) (detail::core_of(agent).*act)(requests, actions);
  return actions;
}

}  // namespace

const std::shared_ptr<detail::AgentCore>& detail::shared_core(const Agent& agent) {
  if (!agent.core_) refuse("this agent has been moved from");
  return agent.core_;
}

detail::SamplerSpec detail::sampler_spec_of(const Agent& agent) { return core_of(agent).spec(); }

Agent::Agent(std::shared_ptr<detail::Driver> driver, detail::SamplerSpec sampler)
    : core_(std::make_shared<detail::AgentCore>(std::move(driver), std::move(sampler))) {}
Agent::Agent(Agent&&) noexcept = default;
Agent& Agent::operator=(Agent&&) noexcept = default;
Agent::~Agent() = default;

Action Agent::act_for(StreamId stream, const Values& observation, const Values& mask) {
  return act_once(*this, &detail::AgentCore::act, {checked(stream), observation, mask});
}

Action Agent::take_turn(StreamId player, const Values& observation, const Values& mask) {
  return act_once(*this, &detail::AgentCore::take_turns, {checked(player), observation, mask});
}

Action Agent::demonstrate_for(StreamId stream, const Values& observation, const Values& action,
                              const Values& mask) {
  Action own(spec().action);
  core().demonstrate({checked(stream), observation, mask}, Action(spec().action, action), own);
  return own;
}

void Agent::observe_for(StreamId stream, const Outcome& outcome) {
  const detail::StepReport report = detail::StepReport::of(checked(stream), outcome);
  core().observe({&report, 1});
}

Matrix Agent::act_batch(const detail::StreamIds& ids, const Values& observations,
                        const Values& masks) {
  return act_on_rows(*this, &detail::AgentCore::act, ids.list(), observations, masks);
}

Matrix Agent::take_turns(const detail::StreamIds& players, const Values& observations,
                         const Values& masks) {
  return act_on_rows(*this, &detail::AgentCore::take_turns, players.list(), observations, masks);
}

void Agent::add_reward(const detail::StreamIds& players, double reward) {
  require_distinct(players.list());
  core().add_reward(players.list(), reward);
}

void Agent::finish(const detail::StreamIds& players) {
  require_distinct(players.list());
  core().finish(players.list());
}

bool Agent::has_open_action(StreamId stream) const { return core().awaits(checked(stream)); }

void Agent::observe_batch(const detail::StreamIds& ids, const Outcomes& outcomes) {
  const std::vector<StreamId>& streams = ids.list();
  require_distinct(streams);
  const Index count = std::ssize(streams);
  const Matrix rewards = rows_of("the rewards", outcomes.rewards, count, 1);
  const Matrix seen = observation_rows("the next observations", outcomes.next_observations, count,
                                       spec().observation);
  const Matrix terminated =
      optional_rows_of("the flags 'terminated'", outcomes.terminated, count, 1);
  const Matrix truncated = optional_rows_of("the flags 'truncated'", outcomes.truncated, count, 1);
  const Matrix legal =
      optional_rows_of("the next masks", outcomes.next_masks, count, spec().mask_size());
  std::vector<detail::StepReport> reports;
  reports.reserve(count);
  for (Index i = 0; i < count; ++i) {
    reports.push_back({streams[i], rewards(i, 0), seen.row(i), flag("terminated", terminated, i),
                       flag("truncated", truncated, i), legal.row(i)});
  }
  core().observe(reports);
}

void Agent::end(StreamId stream) { core().end(checked(stream)); }

void Agent::end_all() { core().end(detail::Streams::all); }

bool Agent::discard(StreamId stream) { return core().discard(checked(stream)); }

Matrix Agent::network_input(const Values& observations, const Values& masks) const {
  const detail::RowLayout layout = core().spec().policy.layout();
  const Index per_row = layout.history() * spec().observation.size();
  if (observations.size() == 0 || observations.size() % per_row != 0)
    refuse("the observations are ", observations.size(), " values, but each row takes ", per_row);
  const Index count = observations.size() / spec().observation.size();
  const Matrix seen = observation_rows("the observations", observations, count, spec().observation);
  const Matrix legal = optional_rows_of("the masks", masks, count, spec().mask_size());
  Matrix rows(count / layout.history(), layout.width());
  for (Index i = 0; i < count; ++i) {
    layout.pack(seen.row(i), legal.row(i), detail::RowLayout::State::live,
                rows.flat().subspan(i * layout.frame_width(), layout.frame_width()));
  }
  core().normalize(rows);
  return rows;
}

void Agent::save(const std::filesystem::path& path, const SaveOptions& options) const {
  using detail::Contents;
  save_checkpoint(core(), path, options.replay ? Contents::everything : Contents::without_replay);
}

void Agent::load(const std::filesystem::path& path) { load_checkpoint(core(), path); }

void Agent::start_from(const Policy& policy) {
  core().start_from(policy, detail::data_of(policy).spec.cloned);
}

std::string Agent::adapt_from(const Policy& policy) {
  const Policy fresh = core().policy();
  const Result<detail::CarriedPolicy> carried =
      detail::attempt([&] { return detail::transfer(policy, fresh); });
  if (!carried) refuse("cannot start from this policy: ", carried.error());
  core().start_from(carried->policy, detail::data_of(policy).spec.cloned, carried->new_fields);
  return carried->summary;
}

void Agent::set_fine_tuning(const FineTuning& options) {
  core().fine_tune(detail::validated(options));
}

std::int64_t Agent::update(const UpdateBudget& budget) {
  if (budget.minibatches.value_or(0) < 0)
    refuse("the budget's minibatches is ", *budget.minibatches, ", but must be at least 0");
  if (budget.time && std::isnan(budget.time->count()))
    refuse("the budget's time is nan, but must be a number");
  core().request_update();
  return core().update(budget);
}

bool Agent::update_due() const { return core().update_due(); }
void Agent::set_log(LogSink sink) { core().log().set(std::move(sink)); }
Policy Agent::policy() const { return core().policy(); }
const EnvironmentSpec& Agent::spec() const { return core().spec().policy.environment; }
std::int64_t Agent::steps() const { return core().steps(); }
std::int64_t Agent::updates() const { return core().updates(); }
std::int64_t Agent::open_streams() const { return core().open_streams(); }
Metrics Agent::metrics() const { return core().metrics(); }

void* Agent::algorithm() const {
  core().lock_learner("model()");
  return core().driver().algorithm();
}

}  // namespace tandem
