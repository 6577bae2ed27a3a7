#include "tandem/run/train.hpp"

#include <algorithm>
#include <chrono>

#include "io/json.hpp"
#include "run/best_policy.hpp"
#include "run/checkpointer.hpp"
#include "run/distributed_run.hpp"
#include "run/fleet.hpp"
#include "run/recorder.hpp"
#include "run/thread_tuner.hpp"

namespace tandem::detail {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Trainer {
 public:
  Trainer(Agent& agent, const EnvironmentSource& source, const TrainOptions& options)
      : agent_(agent),
        core_(core_of(agent)),
        options_(options),
        first_step_(agent.steps()),
        first_update_(agent.updates()),
        interval_(evaluation_interval(options)),
        selection_(core_.recipe()),
        recorder_(agent, options),
        checkpoints_(
            core_, options,
            [this](const std::filesystem::path& path, Contents contents) { save(path, contents); },
            [this](const CheckpointEvent& event) { notify(options_.on_checkpoint, event); }) {
    if (options.resume.empty()) {
      fleet_.emplace(core_, source, options);
      recorder_.open();
      start_ = Clock::now();
      checkpoints_.begin(0);
    } else {
      resume(source);
    }
  }

  TrainResult run() {
    double train_seconds = 0;
    bool ended = false;
    try {
      notify(options_.on_start, progress());
      work();
      train_seconds = seconds() - aside_seconds_;
      ended = !core_.learner().due() && (stopping_ || steps() >= options_.steps);
      if (ended && fleet_->can_evaluate()) select_last();
    } catch (...) {
      checkpoints_.rescue(steps(), [&] {
        if (advancing_) fleet_->feed().abandon();
      });
      throw;
    }
    checkpoint();
    fleet_->stop();
    if (ended) select_last();
    report();
    core_.log().write(LogLevel::info, "trained for ", steps(), " steps and ", updates(),
                      " updates");
    if (steps() >= options_.steps && agent_.updates() == 0)
      core_.log().write(LogLevel::warning,
                        "nothing was learned, since the run ended before its first "
                        "rollout, warm-up or generation did; give it more steps");

    TrainResult result{
        .policy = interval_ > 0 && selection_.best() ? *selection_.best() : agent_.policy(),
        .steps = steps(),
        .updates = updates(),
        .episodes = episodes_,
        .train_seconds = train_seconds};
    if (options_.evaluation && options_.evaluation->final_episodes > 0)
      result.score = play(result.policy, &EvaluationSchedule::final_episodes, SeedUse::score);
    // This row comes after the checkpoint, so a run that is given more steps replaces it.
    if (ended && !interrupted()) record(result.score);
    recorder_.close();
    result.stopped = steps() < options_.steps || interrupted();
    return result;
  }

 private:
  /// Everything in here follows from what a checkpoint holds, so a resumed run does the same.
  void work() {
    const std::int64_t pause =
        std::min(options_.steps, options_.stop_after.value_or(options_.steps));
    if (!options_.resume.empty()) learn();
    while (!stopping_ && steps() < options_.steps && !interrupted()) {
      if (interval_ > 0 && steps() / interval_ > selection_.steps() / interval_ &&
          fleet_->can_evaluate())
        select();
      if (recorder_.due(core_.steps()) && !stopping_ && !interrupted()) record();
      if (stopping_ || steps() >= pause || interrupted()) break;
      advancing_ = true;
      EventBuffer& events = fleet_->feed().advance(pause - steps());
      advancing_ = false;
      tell(events);
      const bool learned = learn();
      if (stopping_ || steps() >= pause || interrupted()) continue;
      const bool looks = (options_.on_progress || checkpoints_.active()) && looks_at_clock(learned);
      if (looks && last_look_ - last_report_ >= options_.progress_seconds) report();
      if (checkpoints_.due_by_steps(steps()) || (looks && checkpoints_.due_by_time())) checkpoint();
    }
  }

  /// A run that only pauses has no closing evaluation, which one that never paused would lack.
  void select_last() {
    if (interval_ > 0 && (!selection_.best() || selection_.steps() != steps())) select();
  }

  void record(const std::optional<Evaluation>& score = {}) {
    if (recorder_.record(progress(), episodes_, score) == Flow::stop) stopping_ = true;
  }

  void checkpoint() {
    const Clock::time_point start = Clock::now();
    checkpoints_.save(steps());
    aside_seconds_ += seconds_since(start);
  }

  void persist(Archive& archive) {
    archive.add("first_step", first_step_, 0, core_.steps());
    archive.add("first_update", first_update_, 0, core_.learner().updates());
    archive.add("episodes", episodes_);
    archive.add("selection", selection_);
    archive.add("recorder", recorder_);
    archive.add("fleet", *fleet_);
  }

  void save(const std::filesystem::path& path, Contents contents) {
    recorder_.sync();
    save_checkpoint(core_, path, contents,
                    {{"steps", text(steps())},
                     {"total_steps", text(options_.steps)},
                     {"seconds", text(seconds())},
                     {"train_seconds", text(seconds() - aside_seconds_)}},
                    [&](Archive& archive) { persist(archive); });
  }

  void resume(const EnvironmentSource& source) {
    const std::uint64_t seed = core_.recipe().seed;
    const auto load_run = [&](Archive& archive, const TensorFile& file) {
      const auto saved = [&](const char* key) {
        const Json number = unquoted(file.metadata(key));
        return number.is_number() && std::abs(number.get<double>()) <= 1e18 ? number.get<double>()
                                                                            : 0;
      };
      earlier_seconds_ = last_report_ = saved("seconds");
      aside_seconds_ = earlier_seconds_ - saved("train_seconds");
      if (core_.recipe().seed != seed)
        refuse("its seed is ", core_.recipe().seed, ", and cannot change to ", seed);
      fleet_.emplace(core_, source, options_);
      persist(archive);
      if (options_.steps < steps() && static_cast<double>(options_.steps) < saved("total_steps"))
        refuse("it is at step ", steps(), " already, but 'steps', which counts the whole run, is ",
               options_.steps);
      recorder_.open();
    };
    load_checkpoint(core_, options_.resume, load_run);
    told_ = steps();
    start_ = Clock::now();
    core_.log().write(LogLevel::info, "resumed at step ", steps());
    checkpoints_.begin(steps());
  }

  bool interrupted() const {
    return (options_.interrupt != nullptr && *options_.interrupt) ||
           (group_ != nullptr && group_->halted());
  }
  double seconds() const { return earlier_seconds_ + seconds_since(start_); }
  std::int64_t steps() const { return core_.steps() - first_step_; }

  std::int64_t updates() const { return agent_.updates() - first_update_; }

  template <class Event>
  void notify(const Callback<Event>& callback, const Event& event) {
    if (callback(event) == Flow::stop) stopping_ = true;
  }

  void tell(EventBuffer& events) {
    events.tell(
        std::exchange(told_, told_ + events.steps()),
        [&](const StepEvent& event) { notify(options_.on_step, event); },
        [&](const EpisodeEvent& event) {
          ++episodes_;
          ++recent_episodes_;
          recent_total_ += event.episode_return;
          recorder_.add(event);
          notify(options_.on_episode, event);
        });
  }

  std::int64_t update() {
    const std::atomic<bool>* interrupt = fleet_->feed().learning_interrupt(options_.interrupt);
    if (fleet_->team().width() == 1) return core_.update({}, interrupt);
    std::optional<ThreadPool::Scope> loan;
    if (trial_.together()) loan.emplace(fleet_->team());
    const Clock::time_point start = Clock::now();
    const std::int64_t minibatches = core_.update({}, interrupt);
    trial_.record(seconds_since(start), minibatches);
    return minibatches;
  }

  bool learn() {
    if (update() == 0 || core_.learner().due()) return false;
    fleet_->feed().publish();
    if (options_.on_update)
      notify(options_.on_update, {steps(), updates(), core_.learner().metrics()});
    return true;
  }

  /// Empty if it was interrupted.
  std::optional<Evaluation> play(const Policy& policy, std::int64_t EvaluationSchedule::* episodes,
                                 SeedUse use) {
    const EvaluationSchedule schedule = options_.evaluation.value_or(EvaluationSchedule());
    const auto seed = static_cast<std::int64_t>(core_.recipe().seed);
    return evaluate(policy, fleet_->evaluated(), {schedule.*episodes, seed, schedule.episode_limit},
                    use,
                    group_ != nullptr && group_->halted() ? &group_->halted() : options_.interrupt);
  }

  void select() {
    const Clock::time_point start = Clock::now();
    const Policy policy = agent_.policy();
    if (const auto result = play(policy, &EvaluationSchedule::episodes, SeedUse::selection)) {
      const bool best = selection_.offer(policy, result->mean_return, steps());
      recorder_.add(*result);
      if (result->cut_off > 0 && !std::exchange(warned_of_cut_off_, true))
        core_.log().write(
            LogLevel::warning,
            "an evaluation episode did not end within evaluation.episode_limit; "
            "give the environment a time limit, such as Gymnasium's max_episode_steps");
      core_.log().write(LogLevel::info, "mean return ", result->mean_return, " after ", steps(),
                        " steps");
      notify(options_.on_evaluation, {policy, *result, steps(), best});
    }
    aside_seconds_ += seconds_since(start);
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
                  .evaluation = selection_.latest_return(),
                  .metrics = agent_.metrics()};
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
  std::int64_t interval_;
  BestPolicy selection_;
  Recorder recorder_;
  Checkpointer checkpoints_;
  std::optional<Fleet> fleet_;  // Made once the agent has been loaded.
  ThreadTuner trial_;

  Clock::time_point start_;
  double earlier_seconds_ = 0;  // Before a resume.
  double aside_seconds_ = 0;    // Spent on evaluation and checkpoints.
  bool stopping_ = false;
  bool warned_of_cut_off_ = false;
  bool advancing_ = false;  // So what throws now leaves the environments in mid-step.
  std::int64_t told_ = 0;
  std::int64_t recent_episodes_ = 0;
  double recent_total_ = 0;
  std::int64_t episodes_ = 0;
  double last_report_ = 0;
  double last_look_ = 0;
  int skip_ = 1;
  int skips_left_ = 0;
};

}  // namespace

void require_ready(AgentCore* agent, const TrainOptions& options) {
  TrainOptions copy = validated(options);
  FieldVisitor().add("stop_after", copy.stop_after, {}, Range::at_least(0));
  if (options.on_evaluation && evaluation_interval(options) == 0)
    refuse(
        "on_evaluation would never be called; turn periodic evaluation on, as with "
        ".evaluation = tandem::EvaluationSchedule()");
  if (agent != nullptr) agent->take_turn("train");
}

TrainResult run_training(Agent& agent, const EnvironmentSource& source,
                         const TrainOptions& options) {
  const auto lead = [&] { return Trainer(agent, source, options).run(); };
  AgentCore& core = core_of(agent);
  if (process_group_in(options) != nullptr)
    return train_together(core.recipe(), &core, source, options, lead);
  require_ready(&core, options);
  return lead();
}

}  // namespace tandem::detail
