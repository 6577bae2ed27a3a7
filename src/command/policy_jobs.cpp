// The jobs that start from a saved policy: eval and act.

#include <filesystem>
#include <iostream>

#include "command/jobs.hpp"
#include "command/json_samples.hpp"
#include "command/progress.hpp"

namespace tandem::detail {
namespace {

Policy open_policy(const std::string& source, const Context& context) {
  std::error_code ignored;
  const std::filesystem::path given = source;
  const RegistryEntries& entries = entries_of(context.registry);
  const auto make = [&](const NetworkSpec& spec) {
    const auto torch = entries.backends.find("torch");
    if (torch == entries.backends.end()) throw NeedsBackend("torch");
    return torch->second("cpu")(spec);
  };
  const auto find = [&](const std::string& name) {
    return std::any_cast<CustomModule>(
        find_named(entries.parts.at(std::string(CustomModule::kind)), "module", name));
  };
  return load_policy(std::filesystem::is_directory(given, ignored) ? given / policy_file : given,
                     make, find);
}

}  // namespace

std::string describe(const Evaluation& evaluation) {
  return text("Mean return ", fixed(evaluation.mean_return, 2), " (deviation ",
              fixed(evaluation.std_return, 2), ") over ", evaluation.returns.size(), " episodes.");
}

void eval_job(const Arguments& arguments, const Context& context) {
  const Policy policy = open_policy(arguments.source, context);
  const auto& environments = entries_of(context.registry).environments;
  const std::string& name = arguments.env.empty() ? policy.environment() : arguments.env;
  if (name.empty())
    refuse("the policy does not name its environment; give --env with one of: ",
           keys_of(environments));
  const auto batch = make_batch(find_named(environments, "environment", name), 1);
  const Evaluation result = tandem::evaluate(policy, *batch, arguments.evaluation);
  print(arguments.json ? dump_json({{"episodes", result.returns.size()},
                                    {"mean_return", result.mean_return},
                                    {"std_return", result.std_return}})
                       : describe(result));
}

void act_job(const Arguments& arguments, const Context& context) {
  Policy policy = open_policy(arguments.source, context);
  std::string line;
  for (std::int64_t number = 1; std::getline(std::cin, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    try {
      const Json input = parse_json(line, "it");
      if (input.is_null()) {
        policy.reset();
        continue;
      }
      const Sighting sighting = read_sighting(policy.spec(), input);
      print(dump_json(write_action(policy.act(sighting.observation, sighting.mask))));
    } catch (const InputError& error) {
      refuse("line ", number, ": ", error.what());
    }
  }
}

}  // namespace tandem::detail
