#include "algorithms/checkpoint.hpp"
#include "command/jobs.hpp"
#include "command/progress.hpp"
#include "command/signals.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

/// Creating config.json is what claims a folder, so of two racing runs only one gets it.
bool claim(const fs::path& folder, const Config& config) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    refuse("cannot make the folder ", folder.string(), ": ", error.message(),
           "; give another with --out");
  try {
    return !fs::exists(folder / policy_file, error) &&
           !fs::exists(folder / checkpoint_file, error) &&
           create_file(folder / config_file, config.to_json() + "\n");
  } catch (const Error& cause) {
    refuse(cause.what(), "; give another folder with --out");
  }
}

fs::path claim_folder(const Arguments& arguments, const Config& config) {
  if (!arguments.out.empty()) {
    if (claim(arguments.out, config)) return arguments.out;
    refuse(arguments.out,
           " already holds a run. Go on with it by --resume, give --out another folder, or leave "
           "that out for a new one under runs/");
  }
  for (int number = 1;; ++number) {
    fs::path folder =
        fs::path("runs") / text(fs::path(arguments.source).stem().string(), "-", number);
    if (claim(folder, config)) return folder;
  }
}

/// As one word of a shell's.
std::string for_shell(const fs::path& path) {
  std::string plain = path.string();
  if (plain.find_first_of(" \t\n!\"#$&'()*;<>?[\\]^`{|}~") == std::string::npos) return plain;
  std::string quoted = "'";
  for (const char letter : plain)
    quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

/// A run's folder stands for its checkpoint.
fs::path checkpoint_path(const fs::path& given) {
  std::error_code ignored;
  if (!fs::exists(given, ignored))
    refuse("cannot resume ", given.string(), ": there is no such folder");
  const bool folder = fs::is_directory(given, ignored);
  if (folder && !fs::exists(given / checkpoint_file, ignored))
    refuse("cannot resume ", given.string(), ": it has no ", checkpoint_file);
  fs::path path = folder ? given / checkpoint_file : given;
  return path.has_parent_path() ? path : "." / path;
}

/// A schedule keeps its duration when a run is given more steps, and many end at 0.
void warn_of_standstill(const Config& config) {
  const Json options = parse_json(config.to_json(), "the config");
  for (const char* key : {"learning_rate", "critic_learning_rate", "clip_range"}) {
    const Json schedule = options.value(key, Json());
    if (!schedule.contains("steps") || schedule.value("to", Json()) != 0 ||
        schedule["steps"] >= options["steps"])
      continue;
    note(text("warning: ", key, " is 0 from step ", dump_json(schedule["steps"]),
              " on, which stops learning; add --set ", key,
              ".steps=", dump_json(options["steps"])));
  }
}

/// Trains into a folder, keeping the user informed.
class Run {
 public:
  Run(fs::path folder, const Config& config, Agent& agent)
      : folder_(std::move(folder)), config_(config), agent_(agent) {}

  TrainResult train(const fs::path& resume, std::optional<std::int64_t> stop_after) {
    TrainOptions options = config_.train_options();
    options.checkpoint.path = folder_ / checkpoint_file;
    options.resume = resume;
    options.stop_after = stop_after;
    options.interrupt = &SignalWatch::flag();
    options.on_start = [&](const Progress& progress) { start(progress, resume); };
    options.on_checkpoint = [&](const CheckpointEvent& event) { saved_[event.path] = event.steps; };
    options.on_evaluation = [&](const EvaluationEvent& event) {
      if (event.best) save(event.policy);
    };
    try {
      ProgressDisplay display;
      options.progress_seconds = display.interval_seconds();
      options.on_progress = [&](const Progress& progress) { display.show(progress); };
      agent_.set_log([&](LogLevel level, std::string_view message) {
        if (level != LogLevel::info) display.interject(text(name_of(level), ": ", message));
      });
      TrainResult result = tandem::train(agent_, config_.environment_factory(), options);
      agent_.set_log({});
      save(result.policy);
      return result;
    } catch (...) {
      agent_.set_log({});
      say_how_to_resume();
      // Otherwise the folder could be neither resumed nor used again.
      std::error_code ignored;
      if (resume.empty() && saved_.empty()) fs::remove(folder_ / config_file, ignored);
      throw;
    }
  }

  void say_how_to_resume() const {
    const auto usual = saved_.find(folder_ / checkpoint_file);
    if (usual == saved_.end()) return;
    note(text("Step ", usual->second, " is saved. To go on from there: tandem train --resume ",
              for_shell(folder_)));
    for (const auto& [path, steps] : saved_) {
      if (path != usual->first)
        note(text("Add --set learning_rate=... to change that. Step ", steps,
                  ", where it diverged, is in ", path.string()));
    }
  }

 private:
  /// By now the folder is this process's alone.
  void start(const Progress& progress, const fs::path& resume) {
    for (const char* name : {config_file, policy_file}) remove_leftovers(folder_ / name);
    if (!resume.empty()) {
      saved_[folder_ / checkpoint_file] = progress.steps;
      replace_file(folder_ / config_file, config_.to_json() + "\n");
    }
    note(text(resume.empty() ? "Training " : "Resuming ", config_.algorithm(), " on ",
              config_.env(), " (seed ", config_.seed(), ", ", config_.backend(), ", ",
              config_.device(), ", ", name_of(kernels().set), ") ",
              resume.empty() ? "into " : text("at step ", progress.steps, " in "),
              folder_.string()));
    warn_of_standstill(config_);
  }

  void save(Policy policy) const {
    policy.set_environment(config_.env());
    policy.save(folder_ / policy_file);
  }

  fs::path folder_;
  const Config& config_;
  Agent& agent_;
  std::map<fs::path, std::int64_t> saved_;
};

void print_json(const TrainResult& result, const Config& config, const Agent& agent,
                const fs::path& folder) {
  Json summary{{"steps", result.steps},
               {"updates", result.updates},
               {"train_seconds", result.train_seconds},
               {"mean_return", result.score ? Json(result.score->mean_return) : Json()},
               {"backend", config.backend()},
               {"device", config.device()},
               {"kernels", name_of(kernels().set)},
               {"out", folder.string()},
               {"finished", !result.stopped}};
  if (const auto lag = agent.metrics().find("train/policy_lag")) summary["policy_lag"] = *lag;
  print(dump_json(summary));
}

void print_summary(const TrainResult& result, const fs::path& folder) {
  print(text("Trained for ", result.steps, " steps and ", result.updates, " updates in ",
             fixed(result.train_seconds, 2), " s."));
  if (result.score) print(describe(*result.score));
  print(text("Saved ", (folder / policy_file).string()));
}

/// Refuses a damaged file before its folder is searched for a config.
void require_checkpoint(const fs::path& path) {
  ByteSource source(path);
  try {
    TensorFile(std::move(source), checkpoint_format);
  } catch (const InputError& error) {
    refuse("cannot resume from ", path.string(), ": ", error.what());
  }
}

}  // namespace

void train_job(const Arguments& arguments, const Registry& registry) {
  if (arguments.source.empty() && arguments.resume.empty())
    refuse("give a preset, a config file or --resume DIR; see 'tandem train --help'");
  if (arguments.stop_after.value_or(0) < 0)
    refuse("--stop-after is ", *arguments.stop_after, ", but must be at least 0");
  const fs::path resume = arguments.resume.empty() ? fs::path() : checkpoint_path(arguments.resume);
  const std::string source =
      resume.empty() ? arguments.source : (resume.parent_path() / config_file).string();
  std::error_code ignored;
  if (!resume.empty() && !fs::exists(source, ignored)) require_checkpoint(resume);
  const Config config = load_config(source, arguments.overrides, registry);
  Agent agent = config.make_agent();
  if (!arguments.from.empty()) agent.start_from(open_policy(arguments.from, registry));

  const SignalWatch watch;
  const fs::path folder = resume.empty() ? claim_folder(arguments, config) : resume.parent_path();
  Run run(folder, config, agent);
  const TrainResult result = run.train(resume, arguments.stop_after);
  if (result.stopped) run.say_how_to_resume();
  if (arguments.json) {
    print_json(result, config, agent, folder);
  } else {
    print_summary(result, folder);
  }
  if (SignalWatch::flag()) throw Interrupted(SignalWatch::number());
}

}  // namespace tandem::detail
