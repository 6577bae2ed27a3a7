#include "config/environment_choice.hpp"

#include "core/attempt.hpp"
#include "env/kwargs.hpp"
#include "io/loose_json.hpp"

namespace tandem::detail {
namespace {

constexpr std::string_view gym_prefix = "gym:";
constexpr std::string_view zoo_prefix = "pettingzoo:";

bool has_prefix(std::string_view name, std::string_view prefix) {
  return same_name(name.substr(0, prefix.size()), prefix);
}
bool is_gym(std::string_view name) { return has_prefix(name, gym_prefix); }
bool is_zoo(std::string_view name) { return has_prefix(name, zoo_prefix); }

/// An id of PettingZoo's registry, or a module of the packages that hold its own games.
bool is_stock_zoo(std::string_view module) {
  return module.find('/') != std::string::npos || module.starts_with("pettingzoo.") ||
         module.starts_with("mpe2.");
}

/// A null takes a rule out, or all of them.
void add_curriculum(Fields& table, Curriculum& curriculum) {
  std::optional<std::map<std::string, std::optional<ParameterRule>>> rules(
      std::in_place, curriculum.begin(), curriculum.end());
  table.add("curriculum", rules, "How each named parameter changes between episodes.");
  curriculum.clear();
  if (!rules) return;
  for (const auto& [name, rule] : *rules) {
    if (rule) curriculum[name] = *rule;
  }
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

bool EnvironmentChoice::external() const { return command || is_gym(name) || is_zoo(name); }

bool EnvironmentChoice::names_code() const {
  return command || !process.setup.empty() || !process.wrappers.empty() ||
         (is_gym(name) && name.find(':', gym_prefix.size()) != std::string::npos) ||
         (is_zoo(name) && !is_stock_zoo(name.substr(zoo_prefix.size())));
}

EnvironmentChoice EnvironmentChoice::for_evaluation(std::string_view kwargs) const {
  EnvironmentChoice changed = *this;
  const EvaluationParameters own(curriculum, kwargs);
  changed.process.kwargs = merged_kwargs(process.kwargs, own.kwargs);
  changed.curriculum = own.curriculum;
  return changed;
}

BatchFactory EnvironmentChoice::find(const RegistryEntries& entries) {
  if (command) return process_environment(*command, process);
  if (is_gym(name)) {
    name.replace(0, gym_prefix.size(), gym_prefix);
    return gym_environment(name.substr(gym_prefix.size()), process);
  }
  if (is_zoo(name) && !entries.environments.contains(name)) {
    name.replace(0, zoo_prefix.size(), zoo_prefix);
    return pettingzoo_environment(name.substr(zoo_prefix.size()), process);
  }
  name = spelling(name, keys_of(entries.environments));
  if (!entries.environments.contains(name))
    refuse(unknown_name("environment", name, keys_of(entries.environments)),
           "; or gym:ID for one of Gymnasium's, or pettingzoo:MODULE. An environment of your own "
           "needs the program that registers it");
  const BatchFactory& registered = entries.environments.at(name);
  process.kwargs = checked_kwargs(registered, process.kwargs, "env.kwargs");
  // There are none if a parameter is required.
  const auto defaults =
      attempt([&] { return checked_kwargs(registered, no_kwargs, "env.kwargs"); });
  if (const auto ruled =
          differing_parameter(curriculum, process.kwargs, defaults ? *defaults : process.kwargs))
    refuse("env.kwargs.", *ruled,
           " would do nothing, because env.curriculum sets it; leave it out, "
           "or set env.curriculum.",
           *ruled, " to null");
  const BatchMaker* maker = maker_of(registered);
  if (maker == nullptr) return registered;
  BatchMaker configured = *maker;
  configured.kwargs = process.kwargs;
  return factory_of(std::move(configured));
}

void EnvironmentChoice::fields(Fields& table) {
  const auto options_set = [&] {
    JsonWriter writer;
    writer.visit(process);
    Json all = writer.document();
    if (!has_kwargs(process.kwargs)) all.erase("kwargs");
    return all;
  };
  table.add(
      "name", name,
      "A registered environment, gym:ID or pettingzoo:MODULE. Beside a command, only a label.");
  if (is_reading(table) || command)
    table.add("command", command, "A program that speaks the pipe protocol, and its arguments.");
  if (is_reading(table) || !options_set().empty()) process.fields(table);
  if (is_reading(table) || !curriculum.empty()) add_curriculum(table, curriculum);

  if (command && command->empty())
    table.refuse("has an empty command; give the program and its arguments");
  Json further = options_set();
  further.erase("kwargs");
  if (!further.empty() && !external())
    table.refuse(text("has '", further.begin().key(),
                      "', which only gym:ID, pettingzoo:MODULE or a command can use"));
}

}  // namespace tandem::detail
