#include <csignal>

#include "agent/checkpoint.hpp"
#include "command/command_trainer.hpp"
#include "command/jobs/jobs.hpp"
#include "command/run_folder.hpp"
#include "command/signals.hpp"
#include "command/sweep_plan.hpp"
#include "config/setting.hpp"
#include "core/attempt.hpp"
#include "io/loose_json.hpp"
#include "platform/paths.hpp"
#include "run/distributed_run.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

void print_summary(const TrainResult& result, const Metrics& info, const Json& all,
                   const fs::path& folder) {
  print(text("Trained for ", result.steps, " steps and ", result.updates, " updates in ",
             fixed(result.train_seconds, 2), " s."));
  if (all.contains("training_loss"))
    print(text("Loss ", fixed(all["training_loss"], 5), " in training",
               all.contains("held_out_loss")
                   ? text(", and ", fixed(all["held_out_loss"], 5), " on held-out episodes")
                   : "",
               ". To fine-tune the clone, train --from its folder."));
  if (result.score) print(describe(*result.score, info));
  std::vector<std::string> saved;
  for (const auto& entry : learner_policy_files(folder)) saved.push_back(text(entry.second));
  if (saved.empty()) saved.push_back(text(folder / policy_file));
  print(text("Saved ", saved, ", with ", report_file,
             saved.size() > 1 ? " beside them." : " beside it."));
}

fs::path folder_of(const fs::path& checkpoint, const Arguments& arguments) {
  return checkpoint.empty() ? path_of(arguments.resume) : checkpoint.parent_path();
}

/// A run that is resumed has its config beside the checkpoint.
std::string config_source(const Arguments& arguments) {
  if (arguments.resume.empty()) return arguments.source;
  const fs::path resume = checkpoint_path(path_of(arguments.resume));
  const fs::path source = folder_of(resume, arguments) / config_file;
  // A damaged file is refused as such, rather than for having no config beside it.
  if (std::error_code ignored; !fs::exists(source, ignored))
    open_checkpoint(resume, resume_failure);
  return text(source);
}

void train_one(const Config& config, const Arguments& arguments, const Registry& registry,
               Ranks* ranks = nullptr) {
  const fs::path resume =
      arguments.resume.empty() ? fs::path() : checkpoint_path(path_of(arguments.resume));
  StartingAgent agent = starting_agent(config, resume, registry);

  std::optional<SignalWatch> watch;
  if (ranks == nullptr) watch.emplace();
  const bool fresh = arguments.resume.empty();
  const fs::path folder =
      fresh ? claim_folder(arguments.out, arguments.source, config) : folder_of(resume, arguments);
  if (!fresh && resume.empty())
    arguments.log.warning("the run has no checkpoint yet, so it starts from its config");
  const PauseFileWatch pause(folder, arguments.log);
  CommandTrainer run(folder, config, agent, registry, arguments);
  try {
    const TrainResult result = run.train(resume, arguments.stop_after, ranks);
    arguments.json ? print(dump_json(run.summary(result)))
                   : print_summary(result, run.final_info(), run.summary(result), folder);
  } catch (...) {
    // Otherwise the folder could be neither resumed nor used again.
    if (fresh && !run.saved()) release_folder(folder);
    throw;
  }
}

/// For a rank other than 0. A sampler builds no learner, and so no replay.
void assist(const Config& config, const Registry& registry, Ranks& ranks) {
  pass_on_threads(config, registry);
  TrainOptions options = config.train_options();
  options.ranks = &ranks;
  options.interrupt = &SignalWatch::flag();
  const EnvironmentSpec spec = make_batch(config.environment_factory(), 1)->spec();
  const SamplerSpec sampler = sampler_spec(config, spec);
  std::optional<Agent> agent;
  if (sampler.schedule.on_policy) agent = config.make_agent(spec);
  train_together(sampler, agent ? &core_of(*agent) : nullptr,
                 {.factory = config.environment_factory()}, options, {});
}

/// Returns whether this is rank 0, which alone speaks and has an exit status to give.
bool train_distributed(const Arguments& arguments, const Registry& registry) {
  if (!entries_of(registry).ranks) throw NeedsSibling::mpi();
  // Any sibling has to take over before MPI starts, and an error has to wait until after.
  std::optional<Config> config;
  std::exception_ptr mistake;
  try {
    config = load_config(config_source(arguments), arguments.overrides, registry);
  } catch (const Error&) {
    mistake = std::current_exception();
  }
  const std::unique_ptr<Ranks> ranks = entries_of(registry).ranks();
  const SignalWatch watch(ranks->rank() == 0 ? SignalWatch::Voice::aloud
                                             : SignalWatch::Voice::silent);
  try {
    process_group_of(*ranks).together([&] {
      if (mistake) std::rethrow_exception(mistake);
      if (makes_games(factory_or_none(*config)))
        refuse("--distributed does not work with a game of several players");
      if (config->imitates() || config->spaces())
        refuse("--distributed does not work with imitation, or without an environment");
      Json description = parse_json(config->to_json(), "the config");
      for (const char* key : {"backend", "device", "threads"}) description.erase(key);
      process_group_of(*ranks).require_same(description);
      ranks->rank() == 0 ? train_one(*config, arguments, registry, ranks.get())
                         : assist(*config, registry, *ranks);
    });
  } catch (...) {
    if (ranks->rank() == 0) throw;
  }
  if (ranks->rank() == 0 && !SignalWatch::flag() && process_group_of(*ranks).interrupted())
    throw Interrupted(SIGTERM);
  return ranks->rank() == 0;
}

void start_or_resume(const Arguments& arguments, const Registry& registry) {
  if (arguments.source.empty() && arguments.resume.empty())
    refuse("give a preset, a config file or --resume DIR; see '", arguments.program,
           " train --help'");
  if (arguments.stop_after.value_or(0) < 0)
    refuse("--stop-after is ", *arguments.stop_after, ", but must be at least 0");
  std::error_code ignored;
  const bool resumes_seeds = !seed_folders(path_of(arguments.resume)).empty() &&
                             !fs::exists(path_of(arguments.resume) / checkpoint_file, ignored);
  const bool resumes_sweep = !arguments.resume.empty() && !resumes_seeds &&
                             fs::exists(path_of(arguments.resume) / sweep_file, ignored) &&
                             !fs::exists(path_of(arguments.resume) / checkpoint_file, ignored);
  if (!arguments.sweep.empty() || resumes_sweep) {
    train_sweep(arguments, registry);
  } else if (arguments.distributed) {
    if (!train_distributed(arguments, registry)) return;
  } else if (arguments.seeds || resumes_seeds) {
    train_seeds(arguments, registry);
  } else {
    train_one(load_config(config_source(arguments), arguments.overrides, registry), arguments,
              registry);
  }
  if (SignalWatch::number() != 0) throw Interrupted(SignalWatch::number());
}

Json member_or_null(const Json& object, std::string_view name) {
  const auto found = find_member(object, name);
  return found != object.cend() ? *found : Json();
}

bool sets_imitation(const std::string& written) {
  const Setting setting(written);
  return setting.path().starts_with("imitation.") ||
         (setting.path() == "imitation" && setting.value().is_object());
}

/// Whether the config names something to imitate, as that of a clone's run does.
bool names_a_model(const std::string& source) {
  const Result<Json> imitation = attempt([&] {
    const Json document =
        LooseJson(decode_text(config_text(source)), source, LooseJson::Extent::many_lines).parse();
    return member_or_null(document, "imitation");
  });
  const auto names = [&](const char* key) {
    const Json path = member_or_null(*imitation, key);
    return !path.is_null() && path != Json("");
  };
  return imitation && imitation->is_object() && (names("data") || names("teacher"));
}

/// The arguments for a run that imitates those, whatever its config names. Both may be empty.
Arguments imitating(Arguments arguments, const std::string& data, const std::string& teacher) {
  arguments.overrides.insert(
      arguments.overrides.begin(),
      {"imitation.data=" + dump_json(data), "imitation.teacher=" + dump_json(teacher)});
  return arguments;
}

/// The config's own steps, rate and minibatches are those of reinforcement learning.
void imitate(Arguments arguments, const Registry& registry) {
  for (std::string& setting : arguments.overrides) {
    const std::string key = Setting(setting).path();
    if (key == "steps") setting.insert(0, "imitation.");
    if (key == "learning_rate" || key == "batch_size" || key == "optimizer")
      arguments.log.warning(text(key, " is for fine-tuning; the clone has imitation.", key));
  }
  start_or_resume(arguments, registry);
}

}  // namespace

void train_job(const Arguments& arguments, const Registry& registry) {
  if (!arguments.resume.empty()) {
    const fs::path given = path_of(arguments.resume);
    std::error_code ignored;
    const fs::path folder = fs::is_directory(given, ignored) ? given : given.parent_path();
    if (names_a_model(text(folder / config_file))) return imitate(arguments, registry);
  } else if (std::ranges::any_of(arguments.overrides, sets_imitation)) {
    refuse("'imitation' is for '", arguments.program, " imitate'");
  } else if (!arguments.source.empty() && names_a_model(arguments.source)) {
    arguments.log.info("This run learns by reinforcement, and leaves 'imitation' aside.");
    return start_or_resume(imitating(arguments, "", ""), registry);
  }
  start_or_resume(arguments, registry);
}

void imitate_job(const Arguments& arguments, const Registry& registry) {
  const bool given = !arguments.data.empty() || !arguments.teacher.empty();
  if (!given && !names_a_model(arguments.source))
    refuse("give the demonstrations with --data FILE, or a policy with --teacher RUN");
  imitate(given ? imitating(arguments, arguments.data, arguments.teacher) : arguments, registry);
}

}  // namespace tandem::detail
