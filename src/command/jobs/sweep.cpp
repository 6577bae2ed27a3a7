// train --sweep: a folder with the config as it was given, the sweep's record, and a folder of
// seeds for each trial and for the winner's fresh runs.

#include <algorithm>
#include <iterator>

#include "command/report/report.hpp"
#include "command/run_folder.hpp"
#include "command/seed_runs.hpp"
#include "command/signals.hpp"
#include "command/sweep_plan.hpp"
#include "config/setting.hpp"
#include "io/files.hpp"
#include "platform/paths.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t usual_trials = 18;
constexpr std::int64_t usual_seeds = 2;
constexpr std::int64_t fewest_fresh_seeds = 3;
constexpr std::int64_t most_fresh_seeds = 1000;
constexpr const char* best_file = "best.json";

std::string describe_settings(const Trial& trial) {
  return trial.settings.empty() ? "the config as it is" : text(trial.settings);
}

/// Refuses what any trial would, before there are folders.
SweepPlan new_plan(const Config& config, const Arguments& arguments, const Registry& registry) {
  const auto& evaluation = config.train_options().evaluation;
  if (!evaluation || evaluation->final_episodes == 0 ||
      evaluation->best_by != EvaluationSchedule().best_by)
    refuse(
        "--sweep ranks its trials by their return, so it needs evaluation.final_episodes above 0, "
        "and evaluation.best_by left as it is");
  require_rankable_game(config);
  std::int64_t trials = arguments.trials.value_or(usual_trials);
  FieldVisitor().add("--trials", trials, {}, Range::between(2, 1000));
  SweepPlan plan{
      .steps = config.train_options().steps,
      .seeds = checked_seed_count(config, arguments.seeds.value_or(usual_seeds), most_fresh_seeds),
      .trials = SweepPlan::draw(arguments.sweep, trials, config.seed())};
  for (const Trial& trial : plan.trials) {
    try {
      const Config own = Config::parse(config.to_json(), trial.settings, registry);
      if (own.backend() != config.backend()) refuse("the trials share one backend");
      starting_agent(own, {}, registry);
    } catch (const InputError& error) {
      refuse("--sweep cannot try ", describe_settings(trial), ": ", error.what());
    }
  }
  return plan;
}

class Sweep {
 public:
  Sweep(fs::path root, Config config, SweepPlan plan, const Arguments& arguments,
        const Registry& registry)
      : root_(std::move(root)),
        config_(std::move(config)),
        plan_(std::move(plan)),
        arguments_(arguments),
        registry_(registry) {}

  /// Prints the result, or returns false if it was paused.
  bool run() {
    for (std::size_t stage = 0; stage < SweepPlan::stages && !SignalWatch::flag(); ++stage)
      run_stage(stage);
    return !SignalWatch::flag() && confirm_winner();
  }

 private:
  Config config_of(std::size_t trial, const std::vector<std::string>& more = {}) const {
    std::vector<std::string> settings = plan_.trials[trial].settings;
    settings.insert(settings.end(), more.begin(), more.end());
    return Config::parse(config_.to_json(), settings, registry_);
  }

  /// Threads go to further runs, so that no score depends on them.
  std::vector<SeedRun> runs_in(const std::string& name, const Config& config, Index seeds) const {
    if (std::error_code ignored; !fs::exists(root_ / name / config_file, ignored))
      claim_folder(text(root_ / name), {}, config);
    std::vector<SeedRun> runs = seed_runs(root_ / name, config, seeds, 1, registry_);
    for (SeedRun& run : runs) run.label = name + ", ";
    return runs;
  }

  std::exception_ptr train(std::vector<SeedRun>& runs, std::int64_t until) const {
    Arguments own = arguments_;
    own.stop_after = until;
    return train_side_by_side(runs, config_.train_options().threads, own, registry_);
  }

  void run_stage(std::size_t stage) {
    const std::vector<std::size_t> entrants = plan_.entrants(stage);
    if (entrants.empty()) refuse(root_ / sweep_file, " has no trial that can go on");
    if (plan_.trials[entrants.front()].scores.size() > stage) return;
    arguments_.log.info(
        text("Training ", entrants.size(), " trials up to step ", plan_.steps_of(stage), "."));
    std::vector<SeedRun> runs;
    for (const std::size_t trial : entrants) {
      std::ranges::move(runs_in(SweepPlan::name_of(trial), config_of(trial), plan_.seeds),
                        std::back_inserter(runs));
    }
    const std::exception_ptr failure = train(runs, plan_.steps_of(stage));
    if (SignalWatch::flag()) return;

    const auto idle = [](const SeedRun& run) {
      return !run.summary.is_null() && run.summary["updates"] == 0;
    };
    if (std::ranges::any_of(runs, idle)) plan_.idle_stages = static_cast<std::int64_t>(stage) + 1;
    auto next = runs.begin();
    for (const std::size_t trial : entrants) {
      const Json mean = summarize({next, next + plan_.seeds}, root_)["mean_return"];
      next += plan_.seeds;
      plan_.trials[trial].scores.push_back(mean.is_number() ? std::optional(mean.get<double>())
                                                            : std::nullopt);
    }
    // If every trial fails, the cause is hardly their options. A resume then tries them again.
    if (failure && plan_.entrants(stage + 1).empty()) std::rethrow_exception(failure);
    plan_.save(root_);
  }

  /// The winner's own score is partly the luck that made it win.
  bool confirm_winner() const {
    const std::vector<std::size_t> left = plan_.entrants(SweepPlan::stages);
    if (left.empty()) refuse(root_ / sweep_file, " has no trial with a score");
    const Trial& winner = plan_.trials[left.front()];
    const Config fresh = config_of(left.front(), {text("seed=", config_.seed() + plan_.seeds)});
    std::vector<SeedRun> runs =
        runs_in(SweepPlan::best_name, fresh, std::max(plan_.seeds, fewest_fresh_seeds));
    // A run's threads can decide its environments, so they are those that were scored.
    const std::string threads = text("threads=", runs.front().config.train_options().threads);
    replace_file(root_ / best_file, config_of(left.front(), {threads}).to_json() + "\n");
    if (const auto failure = train(runs, plan_.steps)) std::rethrow_exception(failure);
    if (SignalWatch::flag()) return false;

    Json all = summarize(runs, root_);
    all["best"] = {{"trial", SweepPlan::name_of(left.front())},
                   {"settings", winner.settings},
                   {"config", text(root_ / best_file)}};
    if (arguments_.json) {
      print(dump_json(all));
      return true;
    }
    print(text("The best is ", SweepPlan::name_of(left.front()), ": ", describe_settings(winner),
               ". On fresh seeds:"));
    print_seeds(all);
    print(text("Saved its config as ", root_ / best_file, ", with ", report_file, " beside it."));
    return true;
  }

  fs::path root_;
  Config config_;
  SweepPlan plan_;
  const Arguments& arguments_;
  const Registry& registry_;
};

}  // namespace

void train_sweep(const Arguments& arguments, const Registry& registry) {
  const bool resumes = !arguments.resume.empty();
  if (arguments.stop_after || arguments.distributed)
    refuse("a sweep takes neither --stop-after nor --distributed; Ctrl-C pauses it");
  for (const std::string& written : arguments.overrides) {
    if (const std::string path = Setting(written).path(); resumes && path != "threads")
      refuse("a sweep that resumes can change only --threads, not ", path);
  }
  const Config config = outer_config(arguments, registry);
  log_choices(config, arguments.log);
  const SweepPlan plan =
      resumes ? SweepPlan::load(path_of(arguments.resume)) : new_plan(config, arguments, registry);

  const SignalWatch watch;
  const fs::path root = outer_folder(arguments, config);
  const PauseFileWatch pause(root, arguments.log);
  if (!resumes) plan.save(root);
  const bool finished = Sweep(root, config, plan, arguments, registry).run();
  try_to_write_report(root, registry, arguments.log);
  if (finished) return;
  arguments.log.info(
      text("To go on with the sweep: ", arguments.program, " train --resume ", for_shell(root)));
  if (arguments.json) print(dump_json(summarize({}, root)));
}

}  // namespace tandem::detail
