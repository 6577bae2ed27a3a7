// The jobs that start from a config or the registry: config and list.

#include <filesystem>

#include "command/jobs.hpp"

namespace tandem::detail {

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
