#include "tandem/run/train.hpp"

#include <algorithm>
#include <cmath>

#include "io/json.hpp"
#include "run/checkpointer.hpp"
#include "run/distributed_run.hpp"
#include "run/evaluation/evaluator.hpp"
#include "run/policy_files.hpp"
#include "run/recorder.hpp"
#include "run/run_clock.hpp"
#include "run/run_workers.hpp"

namespace tandem::detail {
namespace {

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
  Trainer(const Learners& learners, const EnvironmentSource& source, const TrainOptions& options)
      : learners_(learners),
        core_(learners.first()),
        options_(options),
        first_step_(learners.steps()),
        first_update_(learners.updates()),
        curriculum_(options.curriculum),
        recorder_(learners, options, curriculum_),
        policy_files_(learners, options),
        checkpoints_(
            core_, options,
            [this](const std::filesystem::path& path, Contents contents) { save(path, contents); },
            [this](const CheckpointEvent& event) { notify(options_.on_checkpoint, event); }),
        workers_(learners, source, options) {
    if (options.teacher) curriculum_.finish();
    if (options.resume.empty()) {
      for (const auto& [name, agent] : learners)
        agent->learner().fine_tuner().settle(agent->schedule(), options.steps);
      start_workers();
      recorder_.open();
      clock_.start();
      checkpoints_.begin(0);
    } else {
      resume();
    }
  }

  MultiAgentResult run() {
    double train_seconds = 0;
    bool ended = false;
    try {
      notify(options_.on_start, progress());
      warn_of_idle_options(core_, options_, workers_.shape());
      work();
      train_seconds = clock_.train_seconds();
      ended = !learners_.due() && (stopping_ || complete());
      if (ended && evaluator_->environment_is_free()) evaluate_last();
    } catch (...) {
      checkpoints_.rescue(steps(), [&] { workers_.recover(); });
      throw;
    }
    checkpoint();
    workers_.stop();
    if (ended) core_.driver().conclude(steps());
    if (ended) evaluate_last();
    for (const auto& [name, agent] : learners_) {
      if (ended && !agent->driver().imitates()) agent->learner().monitor().finish();
    }
    for (const std::string& sentence : curriculum_.unfinished()) {
      if (ended && !core_.driver().offline()) core_.log().write(LogLevel::warning, sentence);
    }
    report();
    core_.log().write(LogLevel::info, "trained for ", steps(), " steps and ", updates(),
                      " updates");
    for (const auto& [name, agent] : learners_) {
      if (steps() >= options_.steps && agent->updates() == 0)
        agent->log().write(LogLevel::warning,
                           "nothing was learned, since the run ended before its first "
                           "rollout, warm-up or generation did; give it more steps");
    }
    return conclude(ended, train_seconds);
  }

 private:
  /// Saves the kept policies, and scores them.
  MultiAgentResult conclude(bool ended, double train_seconds) {
    const Evaluator::Policies kept = evaluator_->kept_policies();
    TrainResult result{.policy = kept.front(),
                       .steps = steps(),
                       .updates = updates(),
                       .episodes = episodes_,
                       .train_seconds = train_seconds};
    if (policy_files_.active()) policy_files_.close(kept, learners_.policies());
    std::optional<PlayedEpisodes> score;
    workers_.in_environments([&] { score = evaluator_->score(kept, evaluation_control()); });
    if (score) result.score = score->result;
    // This row comes after the checkpoint, so a run that is given more steps replaces it.
    if (ended && !interrupted()) record(score);
    recorder_.close();
    result.stopped = !complete() || interrupted();
    if (ended && !interrupted()) review(kept, result.score);
    MultiAgentResult all{std::move(result)};
    for (Index i = 0; i < learners_.size(); ++i) all.policies.emplace(learners_[i].name, kept[i]);
    return all;
  }

  /// Warns if they would do better by sampling, and saves any animation of them.
  void review(const Evaluator::Policies& kept, const std::optional<Evaluation>& score) {
    if (const std::optional<double> in_training = recorder_.recent_return(); in_training && score)
      evaluator_->compare_with_sampling(kept, *score, *in_training, evaluation_control());
    evaluator_->animate(kept, options_.policies.folder / animation_file, evaluation_control());
  }

  /// An on-policy run moves on only between its rounds, which threads and pauses do not shift.
  void advance_curriculum() {
    if (curriculum_.empty() || options_.teacher ||
        (std::exchange(advanced_at_, learners_.updates()) == learners_.updates() &&
         core_.schedule().on_policy))
      return;
    for (const auto& [name, value] :
         curriculum_.advance(core_.steps(), workers_.shape().environments))
      core_.log().write(LogLevel::info, "the curriculum moves ", name, " to ", value, " after ",
                        steps(), " steps");
  }

  void start_workers() {
    workers_.start(curriculum_);
    evaluator_.emplace(learners_, options_, workers_.environments(), workers_.source(),
                       workers_.game(), bad_episodes_);
    if (workers_.environments().has_unproven_copies())
      core_.log().write(LogLevel::warning,
                        "the environment does not repeat an episode from its seed, so its copies "
                        "may share state unseen; pass a factory that creates each one");
  }

  /// Everything in here follows from what a checkpoint holds, so a resumed run does the same.
  void work() {
    const std::int64_t pause =
        std::min(options_.steps, options_.stop_after.value_or(options_.steps));
    if (!options_.resume.empty()) learn();
    while (!stopping_ && !complete() && !interrupted()) {
      advance_curriculum();
      if (evaluator_->due(steps())) evaluate();
      if (recorder_.due(core_.steps()) && !stopping_ && !interrupted()) record();
      if (stopping_ || steps() >= pause || interrupted()) break;
      if (!collect(pause - steps())) break;
      const bool learned = learn();
      if (stopping_ || steps() >= pause || interrupted()) continue;
      const bool looks = (options_.on_progress || checkpoints_.active()) &&
                         (learned ? clock_.look() : clock_.glance());
      if (looks && clock_.last_look() - last_report_ >= options_.progress_seconds) report();
      if (checkpoints_.due_by_steps(steps()) || (looks && checkpoints_.due_by_time())) checkpoint();
    }
  }

  /// Returns false if a signal has ended the environments.
  bool collect(std::int64_t wanted) {
    EventBuffer* events = workers_.collect(wanted);
    if (events == nullptr) return false;
    const std::vector<std::string> bad = events->take_bad_episodes();
    run_callbacks(*events);
    bad_episodes_.add(bad, core_.log());
    return true;
  }

  /// A run that only pauses has no closing evaluation, which one that never paused would lack.
  void evaluate_last() {
    workers_.in_environments([&] { evaluator_->refresh_best(evaluation_control()); });
    if (evaluator_->lacks(steps())) evaluate();
  }

  void record(const std::optional<PlayedEpisodes>& score = {}) {
    if (recorder_.record(progress(), episodes_, score) == Flow::stop) stopping_ = true;
  }

  void checkpoint() {
    clock_.aside([&] { checkpoints_.save(steps()); });
  }

  void persist(Archive& archive) {
    archive.add("first_step", first_step_, 0, core_.steps());
    archive.add("first_update", first_update_, 0, learners_.updates());
    archive.add("episodes", episodes_);
    archive.add("bad_episodes", bad_episodes_.count);
    archive.add("evaluation", *evaluator_);
    archive.add("metrics", recorder_);
    if (archive.loading() ? archive.has("curriculum") : !curriculum_.empty()) {
      archive.add("curriculum", curriculum_);
      archive.add("curriculum/updates", advanced_at_, -1, Archive::greatest_count);
    }
    workers_.persist(archive);
  }

  void save(const std::filesystem::path& path, Contents contents) {
    recorder_.sync();
    save_checkpoint(learners_, path, contents,
                    {{"steps", text(steps())},
                     {"total_steps", text(options_.steps)},
                     {"seconds", text(seconds())},
                     {"train_seconds", text(clock_.train_seconds())}},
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
      last_report_ = saved("seconds");
      clock_.set_earlier(last_report_, saved("train_seconds"));
      if (core_.spec().seed != seed)
        refuse("its seed is ", core_.spec().seed, ", and cannot change to ", seed);
      start_workers();
      persist(archive);
      if (options_.steps < steps() && static_cast<double>(options_.steps) < saved("total_steps"))
        refuse("it is at step ", steps(), " already, but 'steps', which counts the whole run, is ",
               options_.steps);
      recorder_.open();
    };
    load_checkpoint(learners_, options_.resume, load_run);
    dispatched_steps_ = steps();
    clock_.start();
    core_.log().write(LogLevel::info, "resumed at step ", steps());
    checkpoints_.begin(steps());
  }

  bool interrupted() const { return workers_.interrupted(); }
  bool complete() const { return steps() >= options_.steps || core_.driver().finished(); }
  double seconds() const { return clock_.seconds(); }
  std::int64_t steps() const { return core_.steps() - first_step_; }

  std::int64_t updates() const { return learners_.updates() - first_update_; }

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

  bool learn() {
    std::int64_t minibatches = 0;
    for (const auto& [name, agent] : learners_) minibatches += workers_.update(*agent, clock_);
    if (minibatches == 0 || learners_.due()) return false;
    if (options_.on_update) notify(options_.on_update, {steps(), updates(), learners_.metrics()});
    return true;
  }

  /// An evaluation that takes a while reports its own progress.
  EvaluationControl evaluation_control() {
    EvaluationControl control{.interrupt = workers_.interrupt()};
    if (!options_.on_progress) return control;
    constexpr double patience = 1;
    control.on_step = [this, next = seconds() + std::max(patience, options_.progress_seconds)](
                          std::int64_t episodes, std::int64_t steps) mutable {
      if (!clock_.glance() || clock_.last_look() < next) return;
      next = clock_.last_look() + options_.progress_seconds;
      Progress made = progress();
      made.metrics.set("eval/episodes_played", static_cast<double>(episodes));
      made.metrics.set("eval/steps_played", static_cast<double>(steps));
      notify(options_.on_progress, made);
    };
    return control;
  }

  void evaluate() {
    clock_.aside([&] {
      const Evaluator::Policies policies = learners_.policies();
      std::optional<Evaluator::Outcome> outcome;
      workers_.in_environments(
          [&] { outcome = evaluator_->compete(policies, steps(), evaluation_control()); });
      if (!outcome) return;
      recorder_.add(outcome->result, outcome->info);
      policy_files_.add(policies, steps(), outcome->best);
      notify(options_.on_evaluation, {policies.front(), outcome->result, steps(), outcome->best});
    });
  }

  Progress progress() {
    Progress made{.steps = steps(),
                  .total_steps = options_.steps,
                  .updates = updates(),
                  .seconds = seconds(),
                  .episodes = recent_episodes_,
                  .evaluation = evaluator_->latest_return(),
                  .metrics = learners_.metrics()};
    if (const GameRun* game = workers_.game()) game->log(made.metrics);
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

  const Learners& learners_;
  AgentCore& core_;  // The first.
  const TrainOptions& options_;
  std::int64_t first_step_;
  std::int64_t first_update_;
  CurriculumState curriculum_;
  std::int64_t advanced_at_ = -1;  // The updates when it last moved on.
  Recorder recorder_;
  PolicyFiles policy_files_;
  Checkpointer checkpoints_;
  RunWorkers workers_;
  BadEpisodeCount bad_episodes_{options_.max_bad_episodes};
  std::optional<Evaluator> evaluator_;

  RunClock clock_;
  bool stopping_ = false;
  std::int64_t dispatched_steps_ = 0;
  std::int64_t recent_episodes_ = 0;
  double recent_total_ = 0;
  std::int64_t episodes_ = 0;
  double last_report_ = 0;
};

MultiAgentResult train_learners(const Learners& learners, const EnvironmentSource& source,
                                const TrainOptions& options) {
  require_fitting_source(learners, source, options);
  require_fitting_options(source.factory, options);
  require_fitting_learners(source.factory, learners);
  const auto lead = [&] { return Trainer(learners, source, options).run(); };
  if (process_group_in(options) != nullptr) {
    AgentCore& core = learners.first();
    const TrainResult result =
        train_together(core.spec(), &core, source, options, [&] { return lead().run; });
    return {result, {{learners[0].name, result.policy}}};
  }
  for (const auto& [name, agent] : learners) require_ready(agent, options);
  return lead();
}

}  // namespace

TrainResult run_training(Agent& agent, const EnvironmentSource& source,
                         const TrainOptions& options) {
  return train_learners(core_of(agent), source, options).run;
}

MultiAgentResult run_training(std::map<std::string, Agent>& agents, const EnvironmentSource& source,
                              const TrainOptions& options) {
  return train_learners(Learners(agents), source, options);
}

}  // namespace tandem::detail
