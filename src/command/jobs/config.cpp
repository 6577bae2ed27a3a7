// The jobs that start from a config or the registry: config, import and list.

#include <filesystem>

#include "command/jobs/jobs.hpp"
#include "command/progress.hpp"
#include "command/run_folder.hpp"
#include "config/environment_choice.hpp"
#include "env/curriculum_state.hpp"
#include "platform/paths.hpp"
#include "platform/system.hpp"
#include "policy/policy_data.hpp"
#include "run/games/game_run.hpp"
#include "tandem/policy/weights_file.hpp"

namespace tandem::detail {
namespace {

/// A tensor of that name, or those of a policy file. A new agent's would say nothing of the
/// weights.
std::vector<float> take_log_deviations(Weights& weights, const std::filesystem::path& source) {
  if (auto given = weights.extract("log_deviations")) return std::move(given.mapped().values);
  if (std::error_code ignored; !std::filesystem::is_regular_file(source, ignored)) return {};
  const Result<Policy> policy = Policy::try_load(source);
  return policy ? data_of(*policy).log_deviations : std::vector<float>();
}

}  // namespace

Config load_agent_config(const std::string& source, const std::vector<std::string>& overrides,
                         const Registry& registry, const SpaceLookup& spaces) {
  Config config = parse_config(config_text(source), overrides, registry, spaces);
  const RegistryEntries& entries = entries_of(registry);
  if (config.env().empty() && !config.spaces())
    refuse("the config needs an 'env'. Choose from: ", keys_of(entries.environments));
  if (!entries.backends.contains(config.backend())) throw NeedsSibling::backend(config.backend());
  return config;
}

Config load_config(const std::string& source, const std::vector<std::string>& overrides,
                   const Registry& registry, const SpaceLookup& spaces) {
  Config config = load_agent_config(source, overrides, registry, spaces);
  if (config.train_options().steps == 0) refuse("the config needs 'steps', such as 100000");
  require_fitting_options(factory_or_none(config), config.train_options());
  return config;
}

BatchFactory factory_or_none(const Config& config) {
  return config.spaces() ? BatchFactory() : config.environment_factory();
}

void log_choices(const Config& config, const CommandLog& log) {
  if (!config.choices().empty()) log.info(R"("defaults": "auto" chose:)");
  for (const std::string& choice : config.choices()) log.info("  " + choice);
}

void pass_on_threads(const Config& config, const Registry& registry) {
  if (const auto& use = entries_of(registry).use_threads)
    use(std::min(config.train_options().threads, usable_cores()));
}

void import_job(const Arguments& arguments, const Registry& registry) {
  const Config config = load_agent_config(arguments.source, arguments.overrides, registry);
  require_expendable(path_of(arguments.out));
  Weights weights = load_weights(path_of(arguments.weights));
  Policy policy = config.make_agent().policy();
  try {
    std::vector<float> log_deviations = take_log_deviations(weights, path_of(arguments.weights));
    policy = rebuilt(policy, std::move(weights), std::move(log_deviations));
  } catch (const InputError& error) {
    refuse(arguments.weights, " does not fit the config's policy: ", error.what());
  }
  policy.set_environment(config.train_options().policies.environment);
  policy.save(path_of(arguments.out));
  arguments.log.info("Wrote " + arguments.out);
}

void config_job(const Arguments& arguments, const Registry& registry) {
  const Config config =
      load_config(arguments.source, arguments.overrides, registry, {.runs_code = false});
  // Only the agent knows whether it can serve the spaces and the device, but looking at a config
  // must not start the program that it names.
  if (!EnvironmentChoice::parse(config.env()).external()) {
    config.make_agents();
    if (const Curriculum curriculum = config.train_options().curriculum;
        !curriculum.empty() && !makes_games(config.environment_factory()))
      CurriculumState(curriculum).require_accepted(*make_batch(config.environment_factory(), 1));
  }
  log_choices(config, arguments.log);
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
