#include "run/run_workers.hpp"

#include <chrono>
#include <thread>

namespace tandem::detail {
namespace {

BatchRequest batch_request(AgentCore& agent, const TrainOptions& options) {
  return {.seed = agent.spec().seed,
          .drawing = options.evaluation && options.evaluation->animation,
          .warn = [&agent](std::string_view message) { agent.log().warn_once(message, message); }};
}

}  // namespace

RunWorkers::RunWorkers(const Learners& learners, const EnvironmentSource& source,
                       const TrainOptions& options)
    : learners_(learners),
      core_(learners.first()),
      factory_(source.factory),
      options_(options),
      group_(process_group_in(options)),
      environments_(core_.spec().policy, source, batch_request(core_, options)) {}

void RunWorkers::start(CurriculumState& curriculum) {
  const RolloutOptions rollout = rollout_options(options_, curriculum);
  const UpdateSchedule& schedule = core_.schedule();
  const Index samplers = group_ != nullptr || makes_games(factory_)
                             ? 0
                             : sampler_count(schedule, environments_, rollout);
  threads_.emplace(options_.threads - samplers);
  if (makes_games(factory_))
    game_.emplace(learners_, factory_, options_, batch_request(core_, options_));
  if (core_.driver().offline()) {
    source_ = offline_source(core_);
  } else if (game_) {
    source_ = game_->source(stepper_options(core_, rollout), *threads_);
    shape_ = {source_->environments()};
  } else if (group_ == nullptr) {
    source_ = make_local_source(core_, environments_, *threads_, samplers, rollout);
    shape_ = {source_->environments(), samplers};
  } else {
    const RankContext context(*group_, schedule, rollout, environments_, *threads_, &core_);
    source_ =
        schedule.on_policy ? replica_source(core_, context) : sampler_rank_source(core_, context);
    shape_ = {context.environments, schedule.on_policy ? 0 : group_->size() - 1};
  }
}

void RunWorkers::stop() {
  source_->abandon();
  source_.reset();
}

const std::atomic<bool>* RunWorkers::interrupt() const {
  return group_ != nullptr && group_->interrupted() ? &group_->interrupted() : options_.interrupt;
}

EventBuffer* RunWorkers::collect(std::int64_t wanted) {
  EventBuffer* events = nullptr;
  collecting_ = true;
  in_environments([&] { events = &source_->advance(wanted); });
  if (events == nullptr) source_->abandon();
  collecting_ = false;
  return events;
}

void RunWorkers::recover() {
  if (collecting_) source_->abandon();
}

bool RunWorkers::is_part_of_pause(const EnvironmentEnded& error) {
  // The signals come one after the other, and this process's may be the later.
  for (int waited = 0; options_.interrupt != nullptr && waited < 50 && !interrupted(); ++waited)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  if (!interrupted() || group_ != nullptr) return false;
  core_.log().write(LogLevel::info, error.what(), ", as the run was pausing");
  return true;
}

std::int64_t RunWorkers::update(AgentCore& agent, const RunClock& clock) {
  const std::atomic<bool>* flag = source_->learning_interrupt(options_.interrupt);
  if (threads_->width() == 1) return agent.update({}, flag);
  std::optional<ThreadPool::Scope> scope;
  if (tuner_.use_pool()) scope.emplace(*threads_);
  const double start = clock.seconds();
  const std::int64_t minibatches = agent.update({}, flag);
  tuner_.record(clock.seconds() - start, minibatches);
  return minibatches;
}

void RunWorkers::persist(Archive& archive) {
  if (game_) game_->persist(archive);
  source_->persist(archive, learners_);
}

}  // namespace tandem::detail
