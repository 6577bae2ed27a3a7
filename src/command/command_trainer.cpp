#include "command/command_trainer.hpp"

#include <cmath>

#include "command/report/report.hpp"
#include "command/run_folder.hpp"
#include "command/signals.hpp"
#include "config/environment_choice.hpp"
#include "core/attempt.hpp"
#include "io/files.hpp"
#include "policy/json_samples.hpp"
#include "run/recorder.hpp"
#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail {

CommandTrainer::CommandTrainer(std::filesystem::path folder, const Config& config,
                               StartingAgent& agent, const Registry& registry,
                               const Arguments& arguments, const std::string& prefix)
    : folder_(std::move(folder)),
      config_(config),
      agents_(agent.agents),
      carried_(agent.carried),
      registry_(registry),
      program_(arguments.program),
      alone_(prefix.empty()),
      log_(arguments.log.for_run(prefix)),
      display_(log_, alone_ ? ProgressDisplay::Screen::alone : ProgressDisplay::Screen::shared) {}

TrainResult CommandTrainer::train(const std::filesystem::path& resume,
                                  std::optional<std::int64_t> stop_after, Ranks* ranks) {
  pass_on_threads(config_, registry_);
  TrainOptions options = config_.train_options();
  options.ranks = ranks;
  if (options.teacher)
    options.teacher = Teacher{.policy = open_policy(options.teacher->path, registry_)};
  ranks_ = ranks != nullptr ? ranks->size() : 1;
  options.checkpoint.path = folder_ / checkpoint_file;
  options.metrics.folder = folder_;
  options.policies.folder = folder_;
  options.resume = resume;
  options.stop_after = stop_after;
  options.interrupt = &SignalWatch::flag();
  options.progress_seconds = display_.interval_seconds();
  // The program's own callbacks stay. Its `on_start` comes once the log is open.
  const Callback<Progress> own_start = options.on_start;
  options.on_start = [&](const Progress& progress) { start(progress, resume); };
  chain(options.on_start, own_start);
  chain(options.on_progress, [&](const Progress& progress) { display_.show(progress); });
  chain(options.on_metrics, [&](const MetricsEvent& event) { note(event.metrics); });
  chain(options.on_checkpoint,
        [&](const CheckpointEvent& event) { saved_[event.path] = event.steps; });
  if (!resume.empty()) recall_options();
  open_logs();
  const auto wind_up = [&] {
    for (auto& [name, agent] : agents_) agent.set_log({});
    log_.end_status();
    if (saved()) try_to_write_report(folder_, registry_, log_);
  };
  try {
    TrainResult result = run_training(agents_, {.factory = factory_or_none(config_)}, options).run;
    wind_up();
    log_.record(LogLevel::info,
                text(result.stopped ? "Paused" : "Finished", " at step ", result.steps, ".",
                     result.score ? " " + describe(*result.score, final_info_) : ""));
    if (result.stopped) say_how_to_resume();
    if (config_.imitates() && !result.stopped && result.steps < options.steps)
      log_.info("The loss has stopped falling, so cloning ends early and keeps its best weights.");
    return result;
  } catch (...) {
    wind_up();
    log_.record(LogLevel::error, current_message());
    say_how_to_resume();
    throw;
  }
}

Json CommandTrainer::summary(const TrainResult& result) const {
  Json made{{"steps", result.steps},
            {"updates", result.updates},
            {"train_seconds", result.train_seconds},
            {"mean_return", result.score ? Json(result.score->mean_return) : Json()},
            {"backend", config_.backend()},
            {"device", config_.device()},
            {"kernels", name_of(kernels().set)},
            {"out", text(folder_)},
            {"finished", !result.stopped}};
  const Metrics latest = agents_.begin()->second.metrics();
  for (const char* key : {"policy_lag", "training_loss", "held_out_loss"}) {
    if (const auto value = latest.find(text("train/", key))) made[key] = *value;
  }
  if (bad_episodes_) made["bad_episodes"] = std::llround(*bad_episodes_);
  if (!final_info_.empty()) made["info"] = write_numbers(final_info_);
  return made;
}

void CommandTrainer::open_logs() {
  for (auto& [name, agent] : agents_) {
    agent.set_log([this, whose = agents_.size() > 1 ? name + ": " : ""](LogLevel level,
                                                                        std::string_view message) {
      // The agent's routine messages would drown the progress, so they are the command's details.
      if (level == LogLevel::info) log_.debug(message);
      if (level == LogLevel::warning) log_.warning(text(whose, message));
      if (level == LogLevel::error) log_.error(text(whose, message));
    });
  }
}

void CommandTrainer::note(const Metrics& row) {
  bad_episodes_ = row.find(bad_episodes_metric);
  for (const auto& [name, rule] : config_.train_options().curriculum) {
    const std::optional<double> value = row.find("curriculum/" + name);
    if (rule.stages.empty() || !value) continue;
    if (stages_.find(name).value_or(*value) != *value)
      log_.info(text("The curriculum has moved ", name, " to ", *value, "."));
    stages_.set(name, *value);
  }
  for (const auto& [name, value] : row) {
    if (name.starts_with(final_info_prefix))
      final_info_.set(name.substr(final_info_prefix.size()), value);
  }
}

// A checkpoint of version 1 does not have its options, but the config beside it does.
void CommandTrainer::recall_options() {
  // The stored config may be one that is refused today, which is why it is being overridden.
  const Result<Config> stored =
      attempt([&] { return Config::load(text(folder_ / config_file), {}, registry_); });
  if (!stored) return;
  if (stored->from() != config_.from())
    refuse("'from' only says where a run starts, and cannot change on a resume");
  if (stored->fine_tuning() != config_.fine_tuning())
    refuse("'fine_tuning' is settled as a run starts, and cannot change on a resume");
  core_of(agents_.begin()->second).earlier_options() = stored->to_json();
}

// By now the folder is this process's alone.
void CommandTrainer::start(const Progress& progress, const std::filesystem::path& resume) {
  for (const char* name : {config_file, policy_file, report_file}) remove_leftovers(folder_ / name);
  log_.open_file(folder_ / log_file);
  if (!resume.empty()) saved_[folder_ / checkpoint_file] = progress.steps;
  // A --resume may have changed it since the folder was claimed.
  replace_file(folder_ / config_file, config_.to_json() + "\n");
  log_.info(
      text(resume.empty() ? "Training " : "Resuming ", config_.imitates() ? "a clone for " : "",
           config_.algorithm(), " on ",
           config_.spaces() ? "a file" : EnvironmentChoice::parse(config_.env()).label(), " (seed ",
           config_.seed(), ", ", config_.backend(), ", ", config_.device(), ", ",
           name_of(kernels().set), ranks_ > 1 ? text(", ", ranks_, " ranks") : "", ") ",
           resume.empty() && !config_.from().empty() ? text("from ", config_.from(), " ") : "",
           resume.empty() ? "into " : text("at step ", progress.steps, " in "), folder_));
  log_choices(config_, log_);
  if (config_.train_options().evaluation) log_opponent(config_.train_options(), log_);
  if (!carried_.empty()) log_.info("The policy has other fields than this run. " + carried_);
  if (!config_.imitates()) warn_of_standstill();
}

// A schedule keeps its duration when a run is given more steps, and many end at 0.
void CommandTrainer::warn_of_standstill() {
  const Json options = parse_json(config_.to_json(), "the config");
  for (const char* key : {"learning_rate", "critic_learning_rate", "clip_range"}) {
    const Json schedule = options.value(key, Json());
    if (!schedule.contains("steps") || schedule.value("to", Json()) != 0 ||
        schedule["steps"] >= options["steps"])
      continue;
    log_.warning(text(key, " is 0 from step ", dump_json(schedule["steps"]),
                      " on, which stops learning; add --set ", key,
                      ".steps=", dump_json(options["steps"])));
  }
}

void CommandTrainer::say_how_to_resume() {
  const auto usual = saved_.find(folder_ / checkpoint_file);
  if (usual == saved_.end() || !alone_) return;
  log_.info(text("Step ", usual->second, " is saved. To go on from there: ",
                 ranks_ > 1 ? text("mpiexec -n ", ranks_, " ") : "", program_, " train --resume ",
                 for_shell(folder_), ranks_ > 1 ? " --distributed" : ""));
  for (const auto& [path, steps] : saved_) {
    if (path != usual->first)
      log_.info(text("Add --set learning_rate=... to change that. Step ", steps,
                     ", where it diverged, is in ", path));
  }
}

}  // namespace tandem::detail
