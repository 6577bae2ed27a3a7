#include "config/environment_choice.hpp"

#include "io/loose_json.hpp"

namespace tandem::detail {
namespace {

constexpr std::string_view gym_prefix = "gym:";

bool is_gym(std::string_view name) {
  return same_name(name.substr(0, gym_prefix.size()), gym_prefix);
}

}  // namespace

EnvironmentChoice EnvironmentChoice::parse(std::string_view written) {
  if (!trimmed(written).starts_with('{')) return {.name = std::string(written)};
  const Json document{
      {"env", LooseJson(std::string(written), "env", LooseJson::Extent::one_line).parse()}};
  EnvironmentChoice choice;
  JsonReader(document).add("env", choice, {});
  return choice;
}

std::string EnvironmentChoice::written() const {
  EnvironmentChoice copy = *this;
  JsonWriter writer;
  writer.visit(copy);
  return writer.document().is_string() ? name : dump_json(writer.document());
}

bool EnvironmentChoice::external() const { return command || is_gym(name); }

bool EnvironmentChoice::names_code() const {
  return command || (is_gym(name) && name.find(':', gym_prefix.size()) != std::string::npos);
}

BatchFactory EnvironmentChoice::find(const RegistryEntries& entries) {
  if (command) return process_environment(*command, process);
  if (is_gym(name)) {
    name.replace(0, gym_prefix.size(), gym_prefix);
    return gym_environment(name.substr(gym_prefix.size()), process);
  }
  name = spelling(name, keys_of(entries.environments));
  if (!entries.environments.contains(name))
    refuse(unknown_name("environment", name, keys_of(entries.environments)),
           "; or gym:ID for one of Gymnasium's");
  return entries.environments.at(name);
}

void EnvironmentChoice::fields(Fields& table) {
  const auto has_options = [&] {
    return process.kwargs != ProcessOptions().kwargs || process.timeout || process.startup_timeout;
  };
  table.add("name", name, "A registered environment, or gym:ID. Beside a command, only a label.");
  if (is_reading(table) || command)
    table.add("command", command, "A program that speaks the pipe protocol, and its arguments.");
  if (is_reading(table) || has_options()) process.fields(table);

  if (command && command->empty())
    table.refuse("has an empty command; give the program and its arguments");
  if (has_options() && !external())
    table.refuse("has kwargs or a timeout, which only gym:ID or a command can use");
}

}  // namespace tandem::detail
