// The jobs that start from a saved policy: eval, record, act and export.

#include <cmath>
#include <filesystem>
#include <iostream>

#include "command/checkpoint_policy.hpp"
#include "command/jobs/jobs.hpp"
#include "command/progress.hpp"
#include "command/report/report.hpp"
#include "command/run_folder.hpp"
#include "core/attempt.hpp"
#include "io/files.hpp"
#include "platform/paths.hpp"
#include "platform/system.hpp"
#include "policy/json_samples.hpp"
#include "policy/sampling.hpp"
#include "tandem/export/export.hpp"

namespace tandem::detail {
namespace {

std::filesystem::path policy_path(const std::filesystem::path& source) {
  std::error_code ignored;
  if (const auto seeds = seed_folders(source);
      !seeds.empty() && !std::filesystem::exists(source / policy_file, ignored))
    refuse(source, " holds several seeds; give one of them, such as ", seeds.front());
  if (!std::filesystem::is_directory(source, ignored)) return source;
  if (const auto several = learner_policy_files(source); !several.empty())
    refuse(source, " holds the policies of several learners; give one of them, such as ",
           several.begin()->second);
  // A run that failed before its first evaluation has only its checkpoint.
  const bool only_checkpoint = !std::filesystem::exists(source / policy_file, ignored) &&
                               std::filesystem::exists(source / checkpoint_file, ignored);
  return source / (only_checkpoint ? checkpoint_file : policy_file);
}

/// Empty if none is asked for.
std::filesystem::path animation_path(const Arguments& arguments) {
  if (!arguments.animation) return {};
  if (arguments.animation->empty()) {
    std::error_code ignored;
    const bool of_run = std::filesystem::is_directory(path_of(arguments.source), ignored);
    return path_of(of_run ? arguments.source : "") / animation_file;
  }
  if (!lower_case(*arguments.animation).ends_with(".gif"))
    refuse("--animation is '", *arguments.animation, "', but must name a .gif file");
  return path_of(*arguments.animation);
}

}  // namespace

Policy open_policy(const std::string& source, const Registry& registry) {
  const RegistryEntries& entries = entries_of(registry);
  const auto make = [&](const NetworkSpec& spec) {
    const auto torch = entries.backends.find("torch");
    if (torch == entries.backends.end()) throw NeedsSibling::backend("torch");
    return torch->second("cpu")(spec);
  };
  const auto find = [&](const std::string& name) {
    return std::any_cast<CustomModule>(
        find_named(entries.parts.at(std::string(CustomModule::kind)), "module", name));
  };
  const std::filesystem::path path = policy_path(path_of(source));
  if (!is_checkpoint(path)) return load_policy(path, make, find);
  Policy policy = load_checkpoint_policy(path, make, find);
  // Outside its run's folder, a checkpoint may have no config beside it, or someone else's.
  const Result<Config> config = attempt([&] {
    return parse_config(config_text(text(path.parent_path() / config_file)), {}, registry,
                        {.runs_code = false});
  });
  if (config) policy.set_environment(config->train_options().policies.environment);
  return policy;
}

std::map<std::string, Policy> open_policies(const std::string& source, const Registry& registry) {
  std::map<std::string, Policy> policies;
  for (const auto& [name, path] : learner_policy_files(path_of(source)))
    policies.emplace(name, open_policy(text(path), registry));
  if (policies.empty()) policies.emplace("", open_policy(source, registry));
  return policies;
}

std::string describe(const Evaluation& evaluation, const Metrics& info) {
  std::vector<std::string> means;
  for (const auto& [name, value] : info)
    means.push_back(text(name, " ", fixed(value, std::abs(value) < 10 ? 3 : 1)));
  return text("Mean return ", fixed(evaluation.mean_return, 2), " (deviation ",
              fixed(evaluation.std_return, 2), ") over ", evaluation.returns.size(), " episodes.",
              means.empty() ? "" : text(" Means: ", means, "."));
}

EnvironmentChoice environment_of(const Policy& policy, const std::string& source,
                                 const Arguments& arguments, const Registry& registry) {
  auto choice =
      EnvironmentChoice::parse(arguments.env.empty() ? policy.environment() : arguments.env);
  if (choice.empty())
    refuse("the policy does not name its environment; give --env with one of: ",
           keys_of(entries_of(registry).environments));
  // A run's folder is trusted like its config, but a lone file may be anyone's.
  // A checkpoint's environment comes from the config beside it.
  if (std::error_code ignored; choice.names_code() && arguments.env.empty() &&
                               !std::filesystem::is_directory(path_of(source), ignored) &&
                               !is_checkpoint(path_of(source)))
    refuse("a policy file may not start a program by itself; to allow its environment, add --env ",
           shell_word(choice.written()));
  return choice;
}

void eval_job(const Arguments& arguments, const Registry& registry) {
  const std::map<std::string, Policy> policies = open_policies(arguments.source, registry);
  const Policy& policy = policies.begin()->second;
  EnvironmentChoice choice = environment_of(policy, arguments.source, arguments, registry);
  EvaluateOptions options = validated(arguments.evaluation);
  if (options.temperature > 0) require_sampling(data_of(policy));
  options.curriculum = choice.curriculum;
  options.animation = animation_path(arguments);
  BatchRequest request = evaluation_request(options);
  request.warn = [&](std::string_view message) { arguments.log.warning(message); };
  const BatchFactory factory = choice.find(entries_of(registry));
  if (!makes_games(factory) && (policies.size() > 1 || !arguments.opponent.empty()))
    refuse(policies.size() > 1 ? "a run with several learners" : "--opponent",
           " needs a game of several players, and this environment is for one");
  EvaluationControl control;
  if (arguments.evaluation.episode_limit == EvaluateOptions().episode_limit)
    control.most_unfinished = 3;
  const PlayedEpisodes played =
      makes_games(factory)
          ? evaluate_in_game(arguments, registry, {policies, factory, request, options, control})
          : play_episodes(policy, *make_batch(factory, request), options, control)
                .value_or(PlayedEpisodes());
  for (const std::string& message : played.bad) arguments.log.warning(message + ". It is cut off");
  if (played.unfinished > 0)
    arguments.log.warning(text(played.unfinished, " episodes did not end within --episode-limit",
                               played.unfinished == control.most_unfinished
                                   ? ", so no more were played; set a lower one"
                                   : ""));
  const Evaluation& result = played.result;
  print(arguments.json ? dump_json({{"episodes", result.returns.size()},
                                    {"mean_return", result.mean_return},
                                    {"std_return", result.std_return},
                                    {"info", write_numbers(played.info)}})
                       : describe(result, played.info));
  if (options.animation.empty()) return;
  arguments.log.info("Wrote " + text(options.animation));
  const std::filesystem::path folder = options.animation.parent_path();
  if (std::error_code ignored; options.animation.filename() == animation_file &&
                               std::filesystem::exists(folder / report_file, ignored))
    try_to_write_report(folder.empty() ? "." : folder, registry, arguments.log);
}

void record_job(const Arguments& arguments, const Registry& registry) {
  const Policy policy = open_policy(arguments.source, registry);
  EnvironmentChoice choice = environment_of(policy, arguments.source, arguments, registry);
  EvaluateOptions options = validated(arguments.evaluation);
  if (options.temperature > 0) require_sampling(data_of(policy));
  options.curriculum = choice.curriculum;
  const BatchFactory factory = choice.find(entries_of(registry));
  if (makes_games(factory))
    refuse("record does not work with a game; have the game write each player's steps itself");
  const auto batch = make_batch(factory, evaluation_request(options));
  const EnvironmentSpec& spec = policy.training_spec();
  require_same(spec, ordered_like(batch->spec(), spec), "the policy");
  DemonstrationWriter recording(path_of(arguments.out), spec);
  const PlayedEpisodes played =
      play_episodes(policy, *batch, options, {.recording = &recording}).value_or(PlayedEpisodes());
  print(describe(played.result, played.info));
  arguments.log.info("Wrote " + arguments.out);
}

void export_job(const Arguments& arguments, const Registry& registry) {
  const bool header = arguments.format == "header";
  if (!header && arguments.format != "onnx")
    refuse(unknown_name("format", arguments.format, {"header", "onnx"}));
  if (!header && !arguments.name.empty()) refuse("--name is for --format header; leave it out");
  if (header && arguments.distribution)
    refuse("--distribution is for --format onnx; a header can always sample");
  const std::filesystem::path output = path_of(arguments.out);
  std::error_code ignored;
  if (std::filesystem::equivalent(output, policy_path(path_of(arguments.source)), ignored))
    refuse("--output names the policy itself; give another file");
  require_expendable(output);
  const Policy policy = open_policy(arguments.source, registry);
  if (header) {
    replace_file(output, export_header(policy, {arguments.name.empty() ? text(output.stem())
                                                                       : arguments.name}));
  } else {
    replace_file(output, [model = export_onnx(policy, {arguments.distribution})](
                             const ByteSink& sink) { sink(model); });
  }
  arguments.log.info(text("Wrote ", output));
}

void act_job(const Arguments& arguments, const Registry& registry) {
  const Policy policy = open_policy(arguments.source, registry);
  const EvaluateOptions options = validated(arguments.evaluation);
  if (options.temperature > 0) require_sampling(data_of(policy));
  answer_lines(
      policy, *std::cin.rdbuf(), print,
      {{options.temperature, static_cast<std::uint64_t>(options.seed)}, arguments.details});
}

}  // namespace tandem::detail
