// The jobs that start from a config or the registry: train, config and list.

#include <filesystem>

#include "command/jobs.hpp"
#include "command/progress.hpp"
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
           create_file(folder / config_file, config.to_json() + "\n");
  } catch (const Error& cause) {
    refuse(cause.what(), "; give another folder with --out");
  }
}

fs::path claim_folder(const Arguments& arguments, const Config& config) {
  if (!arguments.out.empty()) {
    if (claim(arguments.out, config)) return arguments.out;
    refuse(arguments.out,
           " already holds a run. Give --out another folder, or leave it out for a new one under "
           "runs/");
  }
  for (int number = 1;; ++number) {
    fs::path folder =
        fs::path("runs") / text(fs::path(arguments.source).stem().string(), "-", number);
    if (claim(folder, config)) return folder;
  }
}

void save(Policy policy, const Config& config, const fs::path& folder) {
  policy.set_environment(config.env());
  policy.save(folder / policy_file);
}

TrainResult train_into(const fs::path& folder, Agent& agent, const Config& config) {
  ProgressDisplay display;
  TrainOptions options = config.train_options();
  options.progress_seconds = display.interval_seconds();
  options.on_progress = [&](const Progress& progress) { display.show(progress); };
  options.on_evaluation = [&](const EvaluationEvent& event) {
    if (event.best) save(event.policy, config, folder);
  };
  return tandem::train(agent, config.environment_factory(), options);
}

}  // namespace

Config load_config(const std::string& source, const std::vector<std::string>& overrides,
                   const Registry& registry) {
  Config config = Config::load(source, overrides, registry);
  const RegistryEntries& entries = entries_of(registry);
  if (config.env().empty())
    refuse("the config needs an 'env'. Choose from: ", keys_of(entries.environments));
  if (config.train_options().steps == 0) refuse("the config needs 'steps', such as 100000");
  if (!entries.backends.contains(config.backend())) throw NeedsBackend(config.backend());
  return config;
}

void train_job(const Arguments& arguments, const Registry& registry) {
  const Config config = load_config(arguments.source, arguments.overrides, registry);
  Agent agent = config.make_agent();
  const std::string_view set = name_of(kernels().set);
  const fs::path folder = claim_folder(arguments, config);
  note(text("Training ", config.algorithm(), " on ", config.env(), " (seed ", config.seed(), ", ",
            config.backend(), ", ", config.device(), ", ", set, ") into ", folder.string()));

  const TrainResult result = train_into(folder, agent, config);
  save(result.policy, config, folder);

  if (arguments.json) {
    Json summary{{"steps", result.steps},
                 {"updates", result.updates},
                 {"train_seconds", result.train_seconds},
                 {"mean_return", result.score ? Json(result.score->mean_return) : Json()},
                 {"backend", config.backend()},
                 {"device", config.device()},
                 {"kernels", set},
                 {"out", folder.string()}};
    if (const auto lag = agent.metrics().find("train/policy_lag")) summary["policy_lag"] = *lag;
    print(dump_json(summary));
    return;
  }
  print(text("Trained for ", result.steps, " steps and ", result.updates, " updates in ",
             fixed(result.train_seconds, 2), " s."));
  if (result.score) print(describe(*result.score));
  print(text("Saved ", (folder / policy_file).string()));
}

void config_job(const Arguments& arguments, const Registry& registry) {
  const Config config = load_config(arguments.source, arguments.overrides, registry);
  config.make_agent();  // Only the agent knows whether it can serve the spaces and the device.
  print(config.to_json());
}

void list_job(const Arguments& /*arguments*/, const Registry& registry) {
  const auto section = [](std::string_view title, const std::vector<std::string>& names) {
    if (!names.empty()) print(text(title, ":"));
    for (const std::string& name : names) print("  " + name);
  };
  const RegistryEntries& entries = entries_of(registry);
  section("presets", Config::presets());
  section("algorithms", keys_of(entries.algorithms));
  section("environments", keys_of(entries.environments));
  for (const auto& [kind, parts] : entries.parts)
    section(kind + (kind.ends_with('s') ? "es" : "s"), keys_of(parts));
}

}  // namespace tandem::detail
