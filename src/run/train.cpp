#include "tandem/run/train.hpp"

#include <algorithm>
#include <chrono>

#include "run/fleet.hpp"
#include "run/team_trial.hpp"

namespace tandem {

void EvaluationSchedule::fields(Fields& table) {
  table.add("every", every,
            "Steps between the evaluations that pick the policy to keep; 0 keeps the last. Unset: "
            "a twentieth of the run.",
            Range::at_least(0));
  table.add("episodes", episodes,
            "Episodes in each of those, always from the same starting states.",
            Range::between(1, 1e9));
  table.add("final_episodes", final_episodes, "Fresh episodes that score the kept policy.",
            Range::between(0, 1e9));
  table.add("episode_limit", episode_limit, "The step at which an evaluation episode is cut off.",
            Range::at_least(1));
}

void TrainOptions::fields(Fields& table) {
  table.add("steps", steps, "Environment steps, over all environments together.",
            Range::between(1, 1e18));
  table.add(
      "environments", environments,
      "Copies of the environment that step together. Unset: one for each thread that steps them.",
      Range::between(1, 1e6));
  table.add("threads", threads, "The most threads to use, the learner's included.",
            Range::between(1, 4096));
  table.add("samplers", samplers,
            "How many of the threads act ahead of the learner, which suits slow environments and "
            "is not repeatable. "
            "Unset: all but one for impala, and otherwise none.",
            Range::at_least(0));
  table.add("evaluation", evaluation, "Unset: no evaluation, and the last policy is kept.");
  if (samplers >= threads)
    table.refuse(detail::text("has ", *samplers, " samplers, which with the learner need ",
                              *samplers + 1, " threads, not ", threads));
}

namespace detail {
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
        fleet_(core_, source, options) {}

  TrainResult run() {
    const std::int64_t interval = evaluation_interval(options_);
    std::int64_t next_evaluation = interval;
    while (!stopping_) {
      tell(fleet_.feed().advance(options_.steps - steps()));
      const bool learned = learn();
      if (learned) announce_update();
      if (stopping_ || steps() >= options_.steps) break;
      if (interval > 0 && steps() >= next_evaluation && fleet_.can_evaluate()) {
        select();
        next_evaluation = (steps() / interval + 1) * interval;
      }
      if (options_.on_progress && report_is_due(learned)) report();
    }
    fleet_.stop();
    const double train_seconds = seconds_since(start_) - evaluation_seconds_;
    if (interval > 0 && selected_at_ != steps()) select();
    report();
    core_.log().write(LogLevel::info, "trained for ", steps(), " steps and ", updates(),
                      " updates");

    TrainResult result{.policy = best_ ? *best_ : agent_.policy(),
                       .steps = steps(),
                       .updates = updates(),
                       .episodes = episodes_,
                       .train_seconds = train_seconds,
                       .stopped = steps() < options_.steps};
    if (options_.evaluation && options_.evaluation->final_episodes > 0) {
      result.score = play(result.policy, &EvaluationSchedule::final_episodes, SeedUse::score);
    }
    return result;
  }

 private:
  std::int64_t steps() const { return core_.steps() - first_step_; }

  std::int64_t updates() const { return agent_.updates() - first_update_; }

  template <class Event>
  void notify(const Callback<Event>& callback, const Event& event) {
    if (callback(event) == Flow::stop) stopping_ = true;
  }

  void tell(Journal& journal) {
    journal.tell(
        std::exchange(told_, told_ + journal.steps()),
        [&](const StepEvent& event) { notify(options_.on_step, event); },
        [&](const EpisodeEvent& event) {
          ++recent_episodes_;
          recent_total_ += event.episode_return;
          notify(options_.on_episode, event);
        });
  }

  bool learn() {
    if (fleet_.team().width() == 1) return core_.update() > 0;
    std::optional<Team::Loan> loan;
    if (trial_.together()) loan.emplace(fleet_.team());
    const Clock::time_point start = Clock::now();
    const std::int64_t minibatches = core_.update();
    trial_.record(seconds_since(start), minibatches);
    return minibatches > 0;
  }

  void announce_update() {
    fleet_.feed().publish();
    if (options_.on_update)
      notify(options_.on_update, {steps(), updates(), core_.learner().metrics()});
  }

  Evaluation play(const Policy& policy, std::int64_t EvaluationSchedule::* episodes, SeedUse use) {
    const EvaluationSchedule schedule = options_.evaluation.value_or(EvaluationSchedule());
    const auto seed = static_cast<std::int64_t>(core_.recipe().seed);
    return evaluate(policy, fleet_.evaluated(), {schedule.*episodes, seed, schedule.episode_limit},
                    use);
  }

  /// Keeps the current policy unless an earlier one did better; of equals, the later has learned
  /// more.
  void select() {
    const Clock::time_point start = Clock::now();
    const Policy policy = agent_.policy();
    const Evaluation result = play(policy, &EvaluationSchedule::episodes, SeedUse::selection);
    latest_return_ = result.mean_return;
    const bool best = result.mean_return >= best_return_;
    if (best) {
      best_return_ = result.mean_return;
      best_ = policy;
    }
    selected_at_ = steps();
    core_.log().write(LogLevel::info, "mean return ", result.mean_return, " after ", steps(),
                      " steps");
    notify(options_.on_evaluation, {policy, result, steps(), best});
    evaluation_seconds_ += seconds_since(start);
  }

  // Reading the clock costs as much as a cheap step, so it is read less often while steps are
  // quick.
  bool report_is_due(bool learned) {
    constexpr double quick = 1e-3;
    constexpr int most_skipped = 64;
    if (!learned && --skips_left_ > 0) return false;
    const double now = seconds_since(start_);
    skip_ = now - last_look_ < quick ? std::min(2 * skip_, most_skipped) : 1;
    skips_left_ = skip_;
    last_look_ = now;
    return now - last_report_ >= options_.progress_seconds;
  }

  void report() {
    const std::int64_t ended = std::exchange(recent_episodes_, 0);
    const double total = std::exchange(recent_total_, 0);
    episodes_ += ended;
    last_report_ = seconds_since(start_);
    if (!options_.on_progress) return;
    Progress progress{.steps = steps(),
                      .total_steps = options_.steps,
                      .updates = updates(),
                      .seconds = last_report_,
                      .episodes = ended,
                      .evaluation = latest_return_,
                      .metrics = agent_.metrics()};
    if (ended > 0) progress.mean_return = total / static_cast<double>(ended);
    notify(options_.on_progress, progress);
  }

  Agent& agent_;
  AgentCore& core_;
  const TrainOptions& options_;
  std::int64_t first_step_;
  std::int64_t first_update_;
  Fleet fleet_;
  TeamTrial trial_;
  Clock::time_point start_ = Clock::now();

  std::optional<Policy> best_;
  double best_return_ = -infinity;
  std::optional<double> latest_return_;
  double evaluation_seconds_ = 0;

  std::int64_t selected_at_ = -1;
  bool stopping_ = false;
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

TrainResult train(Agent& agent, const EnvironmentSource& source, const TrainOptions& options) {
  const TrainOptions checked_options = validated(options);
  core_of(agent).require_foreground("train");
  return Trainer(agent, source, checked_options).run();
}

}  // namespace detail
}  // namespace tandem
