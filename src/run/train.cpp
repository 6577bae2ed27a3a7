#include "tandem/run/train.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "env/process/pipe_channel.hpp"
#include "io/json.hpp"
#include "run/checkpointer.hpp"
#include "run/distributed_run.hpp"
#include "run/evaluator.hpp"
#include "run/policy_files.hpp"
#include "run/recorder.hpp"
#include "run/thread_tuner.hpp"

namespace tandem::detail {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

BatchRequest batch_request(AgentCore& agent, const TrainOptions& options) {
  return {.seed = agent.spec().seed,
          .drawing = options.evaluation && options.evaluation->animation,
          .warn = [&agent](std::string_view message) { agent.log().warn_once(message, message); }};
}

void warn_of_unusable(const Metrics& info, AgentLog& log) {
  for (const auto& [name, value] : info) {
    if (!std::isfinite(value))
      log.warn_once("info " + name, "the environment reported ", value, " for '", name,
                    "'; such episodes are left out of its mean");
  }
}

/// The loop of `train`: collect, run the callbacks, learn, and evaluate, record or save when due.
class Trainer {
 public:
  Trainer(Agent& agent, const EnvironmentSource& source, const TrainOptions& options)
      : agent_(agent),
        core_(core_of(agent)),
        options_(options),
        first_step_(agent.steps()),
        first_update_(agent.updates()),
        curriculum_(options.curriculum),
        recorder_(agent, options, curriculum_),
        policy_files_(options),
        checkpoints_(
            core_, options,
            [this](const std::filesystem::path& path, Contents contents) { save(path, contents); },
            [this](const CheckpointEvent& event) { notify(options_.on_checkpoint, event); }),
        environments_(core_.spec().policy, source, batch_request(core_, options)) {
    if (options.resume.empty()) {
      start_workers();
      recorder_.open();
      start_ = Clock::now();
      checkpoints_.begin(0);
    } else {
      resume();
    }
  }

  TrainResult run() {
    double train_seconds = 0;
    bool ended = false;
    try {
      notify(options_.on_start, progress());
      warn_of_idle_options(core_, options_, shape_);
      work();
      train_seconds = seconds() - overhead_seconds_;
      ended = !core_.driver().due() && (stopping_ || steps() >= options_.steps);
      if (ended && evaluator_->environment_is_free()) evaluate_last();
    } catch (...) {
      checkpoints_.rescue(steps(), [&] {
        if (advancing_) source_->abandon();
      });
      throw;
    }
    checkpoint();
    source_->abandon();
    source_.reset();
    if (ended) evaluate_last();
    if (ended) core_.learner().monitor().finish();
    report();
    core_.log().write(LogLevel::info, "trained for ", steps(), " steps and ", updates(),
                      " updates");
    if (steps() >= options_.steps && agent_.updates() == 0)
      core_.log().write(LogLevel::warning,
                        "nothing was learned, since the run ended before its first "
                        "rollout, warm-up or generation did; give it more steps");

    TrainResult result{.policy = evaluator_->kept_policy(),
                       .steps = steps(),
                       .updates = updates(),
                       .episodes = episodes_,
                       .train_seconds = train_seconds};
    if (policy_files_.active()) policy_files_.close(result.policy, agent_.policy());
    std::optional<PlayedEpisodes> score;
    in_environments([&] { score = evaluator_->score(result.policy, evaluation_control()); });
    if (score) result.score = score->result;
    // This row comes after the checkpoint, so a run that is given more steps replaces it.
    if (ended && !interrupted()) record(score);
    recorder_.close();
    result.stopped = steps() < options_.steps || interrupted();
    if (ended && !interrupted()) review_kept_policy(result);
    return result;
  }

 private:
  /// Warns if it would do better by sampling, and saves any animation of it.
  void review_kept_policy(const TrainResult& result) {
    if (const std::optional<double> in_training = recorder_.recent_return();
        in_training && result.score)
      evaluator_->compare_with_sampling(result.policy, *result.score, *in_training,
                                        evaluation_control());
    evaluator_->animate(result.policy, options_.policies.folder / animation_file,
                        evaluation_control());
  }

  /// An on-policy run moves on only between its rounds, which threads and pauses do not shift.
  void advance_curriculum() {
    if (curriculum_.empty() || (std::exchange(advanced_at_, agent_.updates()) == agent_.updates() &&
                                core_.schedule().on_policy))
      return;
    for (const auto& [name, value] : curriculum_.advance(core_.steps(), shape_.environments))
      core_.log().write(LogLevel::info, "the curriculum moves ", name, " to ", value, " after ",
                        steps(), " steps");
  }

  /// Makes the environments and the threads. A resumed agent has to be loaded first.
  void start_workers() {
    const RolloutOptions rollout = rollout_options(options_, curriculum_);
    const UpdateSchedule& schedule = core_.schedule();
    const Index samplers = group_ != nullptr ? 0 : sampler_count(schedule, environments_, rollout);
    threads_.emplace(options_.threads - samplers);
    if (group_ == nullptr) {
      source_ = make_local_source(core_, environments_, *threads_, samplers, rollout);
      shape_ = {source_->environments(), samplers};
    } else {
      const RankContext context(*group_, schedule, rollout, environments_, *threads_, &core_);
      source_ =
          schedule.on_policy ? replica_source(core_, context) : sampler_rank_source(core_, context);
      shape_ = {context.environments, schedule.on_policy ? 0 : group_->size() - 1};
    }
    evaluator_.emplace(core_, options_, environments_, *source_, bad_episodes_);
    if (environments_.has_unproven_copies())
      core_.log().write(LogLevel::warning,
                        "the environment does not repeat an episode from its seed, so its copies "
                        "may share state unseen; pass a factory that creates each one");
  }

  /// Everything in here follows from what a checkpoint holds, so a resumed run does the same.
  void work() {
    const std::int64_t pause =
        std::min(options_.steps, options_.stop_after.value_or(options_.steps));
    if (!options_.resume.empty()) learn();
    while (!stopping_ && steps() < options_.steps && !interrupted()) {
      advance_curriculum();
      if (evaluator_->due(steps())) evaluate();
      if (recorder_.due(core_.steps()) && !stopping_ && !interrupted()) record();
      if (stopping_ || steps() >= pause || interrupted()) break;
      if (!collect(pause - steps())) break;
      const bool learned = learn();
      if (stopping_ || steps() >= pause || interrupted()) continue;
      const bool looks = (options_.on_progress || checkpoints_.active()) && looks_at_clock(learned);
      if (looks && last_look_ - last_report_ >= options_.progress_seconds) report();
      if (checkpoints_.due_by_steps(steps()) || (looks && checkpoints_.due_by_time())) checkpoint();
    }
  }

  /// Returns false if a signal has ended the environments.
  bool collect(std::int64_t wanted) {
    EventBuffer* events = nullptr;
    advancing_ = true;
    if (!in_environments([&] { events = &source_->advance(wanted); })) source_->abandon();
    advancing_ = false;
    if (events == nullptr) return false;
    const std::vector<std::string> bad = events->take_bad_episodes();
    run_callbacks(*events);
    bad_episodes_.add(bad, core_.log());
    return true;
  }

  /// A job scheduler signals every process, so an environment's own may end as the run is told to
  /// pause. That is a pause too, and returns false.
  template <class Work>
  bool in_environments(const Work& work) {
    try {
      work();
      return true;
    } catch (const EnvironmentEnded& error) {
      // The signals come one after the other, and this process's may be the later.
      for (int waited = 0; options_.interrupt != nullptr && waited < 50 && !interrupted(); ++waited)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      if (!interrupted() || group_ != nullptr) throw;
      core_.log().write(LogLevel::info, error.what(), ", as the run was pausing");
      return false;
    }
  }

  /// A run that only pauses has no closing evaluation, which one that never paused would lack.
  void evaluate_last() {
    in_environments([&] { evaluator_->refresh_best(evaluation_control()); });
    if (evaluator_->lacks(steps())) evaluate();
  }

  void record(const std::optional<PlayedEpisodes>& score = {}) {
    if (recorder_.record(progress(), episodes_, score) == Flow::stop) stopping_ = true;
  }

  void checkpoint() {
    const Clock::time_point start = Clock::now();
    checkpoints_.save(steps());
    overhead_seconds_ += seconds_since(start);
  }

  void persist(Archive& archive) {
    archive.add("first_step", first_step_, 0, core_.steps());
    archive.add("first_update", first_update_, 0, core_.driver().updates());
    archive.add("episodes", episodes_);
    archive.add("bad_episodes", bad_episodes_.count);
    archive.add("evaluation", *evaluator_);
    archive.add("metrics", recorder_);
    if (archive.loading() ? archive.has("curriculum") : !curriculum_.empty()) {
      archive.add("curriculum", curriculum_);
      archive.add("curriculum/updates", advanced_at_, -1, Archive::greatest_count);
    }
    source_->persist(archive, core_);
  }

  void save(const std::filesystem::path& path, Contents contents) {
    recorder_.sync();
    save_checkpoint(core_, path, contents,
                    {{"steps", text(steps())},
                     {"total_steps", text(options_.steps)},
                     {"seconds", text(seconds())},
                     {"train_seconds", text(seconds() - overhead_seconds_)}},
                    [&](Archive& archive) { persist(archive); });
  }

  void resume() {
    const std::uint64_t seed = core_.spec().seed;
    const auto load_run = [&](Archive& archive, const TensorFile& file) {
      const auto saved = [&](const char* key) {
        const Json number = unquoted(file.metadata(key));
        return number.is_number() && std::abs(number.get<double>()) <= 1e18 ? number.get<double>()
                                                                            : 0;
      };
      earlier_seconds_ = last_report_ = saved("seconds");
      overhead_seconds_ = earlier_seconds_ - saved("train_seconds");
      if (core_.spec().seed != seed)
        refuse("its seed is ", core_.spec().seed, ", and cannot change to ", seed);
      start_workers();
      persist(archive);
      if (options_.steps < steps() && static_cast<double>(options_.steps) < saved("total_steps"))
        refuse("it is at step ", steps(), " already, but 'steps', which counts the whole run, is ",
               options_.steps);
      recorder_.open();
    };
    load_checkpoint(core_, options_.resume, load_run);
    dispatched_steps_ = steps();
    start_ = Clock::now();
    core_.log().write(LogLevel::info, "resumed at step ", steps());
    checkpoints_.begin(steps());
  }

  bool interrupted() const {
    return (options_.interrupt != nullptr && *options_.interrupt) ||
           (group_ != nullptr && group_->interrupted());
  }
  double seconds() const { return earlier_seconds_ + seconds_since(start_); }
  std::int64_t steps() const { return core_.steps() - first_step_; }

  std::int64_t updates() const { return agent_.updates() - first_update_; }

  template <class Event>
  void notify(const Callback<Event>& callback, const Event& event) {
    if (callback(event) == Flow::stop) stopping_ = true;
  }

  void run_callbacks(EventBuffer& events) {
    events.dispatch(
        std::exchange(dispatched_steps_, dispatched_steps_ + events.steps()),
        [&](const StepEvent& event) { notify(options_.on_step, event); },
        [&](const EpisodeEvent& event, const Metrics& info) {
          ++episodes_;
          ++recent_episodes_;
          recent_total_ += event.episode_return;
          warn_of_unusable(info, core_.log());
          recorder_.add(event, info);
          curriculum_.add_episode(info, event.episode_return, event.length);
          notify(options_.on_episode, event);
          notify(options_.on_episode_info, {event, info});
        });
  }

  std::int64_t update() {
    const std::atomic<bool>* interrupt = source_->learning_interrupt(options_.interrupt);
    if (threads_->width() == 1) return core_.update({}, interrupt);
    std::optional<ThreadPool::Scope> scope;
    if (tuner_.use_pool()) scope.emplace(*threads_);
    const Clock::time_point start = Clock::now();
    const std::int64_t minibatches = core_.update({}, interrupt);
    tuner_.record(seconds_since(start), minibatches);
    return minibatches;
  }

  bool learn() {
    if (update() == 0 || core_.driver().due()) return false;
    if (options_.on_update)
      notify(options_.on_update, {steps(), updates(), core_.driver().metrics()});
    return true;
  }

  /// An evaluation that takes a while reports its own progress.
  EvaluationControl evaluation_control() {
    EvaluationControl control{.interrupt = group_ != nullptr && group_->interrupted()
                                               ? &group_->interrupted()
                                               : options_.interrupt};
    if (!options_.on_progress) return control;
    constexpr double patience = 1;
    control.on_step = [this, next = seconds() + std::max(patience, options_.progress_seconds)](
                          std::int64_t episodes, std::int64_t steps) mutable {
      if (!looks_at_clock(false) || last_look_ < next) return;
      next = last_look_ + options_.progress_seconds;
      Progress made = progress();
      made.metrics.set("eval/episodes_played", static_cast<double>(episodes));
      made.metrics.set("eval/steps_played", static_cast<double>(steps));
      notify(options_.on_progress, made);
    };
    return control;
  }

  void evaluate() {
    const Clock::time_point start = Clock::now();
    const Policy policy = agent_.policy();
    std::optional<Evaluator::Outcome> outcome;
    in_environments([&] { outcome = evaluator_->compete(policy, steps(), evaluation_control()); });
    if (outcome) {
      recorder_.add(outcome->result, outcome->info);
      policy_files_.add(policy, steps(), outcome->best);
      notify(options_.on_evaluation, {policy, outcome->result, steps(), outcome->best});
    }
    overhead_seconds_ += seconds_since(start);
  }

  // Reading the clock costs as much as a cheap step, so it is read less often while steps are
  // quick.
  bool looks_at_clock(bool learned) {
    constexpr double quick = 1e-3;
    constexpr int most_skipped = 64;
    if (!learned && --skips_left_ > 0) return false;
    const double now = seconds();
    skip_ = now - last_look_ < quick ? std::min(2 * skip_, most_skipped) : 1;
    skips_left_ = skip_;
    last_look_ = now;
    return true;
  }

  Progress progress() const {
    Progress made{.steps = steps(),
                  .total_steps = options_.steps,
                  .updates = updates(),
                  .seconds = seconds(),
                  .episodes = recent_episodes_,
                  .evaluation = evaluator_->latest_return(),
                  .metrics = agent_.metrics()};
    if (bad_episodes_.most > 0)
      made.metrics.set(bad_episodes_metric, static_cast<double>(bad_episodes_.count));
    if (recent_episodes_ > 0)
      made.mean_return = recent_total_ / static_cast<double>(recent_episodes_);
    return made;
  }

  void report() {
    last_report_ = seconds();
    if (options_.on_progress) notify(options_.on_progress, progress());
    recent_episodes_ = 0;
    recent_total_ = 0;
  }

  Agent& agent_;
  AgentCore& core_;
  const TrainOptions& options_;
  ProcessGroup* group_ = process_group_in(options_);
  std::int64_t first_step_;
  std::int64_t first_update_;
  CurriculumState curriculum_;
  std::int64_t advanced_at_ = -1;  // The updates when it last moved on.
  Recorder recorder_;
  PolicyFiles policy_files_;
  Checkpointer checkpoints_;
  EnvironmentPool environments_;
  std::optional<ThreadPool> threads_;  // Those that are not samplers.
  // Declared after the environments and the pool, so that its threads stop before those go.
  std::unique_ptr<ExperienceSource> source_;
  RunShape shape_;
  BadEpisodeCount bad_episodes_{options_.max_bad_episodes};
  std::optional<Evaluator> evaluator_;
  ThreadTuner tuner_;

  Clock::time_point start_;
  double earlier_seconds_ = 0;   // Before a resume.
  double overhead_seconds_ = 0;  // Spent on evaluation and checkpoints.
  bool stopping_ = false;
  bool advancing_ = false;  // So what throws now leaves the environments in mid-step.
  std::int64_t dispatched_steps_ = 0;
  std::int64_t recent_episodes_ = 0;
  double recent_total_ = 0;
  std::int64_t episodes_ = 0;
  double last_report_ = 0;
  double last_look_ = 0;
  int skip_ = 1;
  int skips_left_ = 0;
};

}  // namespace

TrainResult run_training(Agent& agent, const EnvironmentSource& source,
                         const TrainOptions& options) {
  const auto lead = [&] { return Trainer(agent, source, options).run(); };
  AgentCore& core = core_of(agent);
  if (process_group_in(options) != nullptr)
    return train_together(core.spec(), &core, source, options, lead);
  require_ready(&core, options);
  return lead();
}

}  // namespace tandem::detail
