#include "algorithms/checkpoint.hpp"
#include "command/folder_run.hpp"
#include "command/jobs.hpp"
#include "command/run_folder.hpp"
#include "command/signals.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

void print_summary(const TrainResult& result, const fs::path& folder) {
  print(text("Trained for ", result.steps, " steps and ", result.updates, " updates in ",
             fixed(result.train_seconds, 2), " s."));
  if (result.score) print(describe(*result.score));
  print(text("Saved ", (folder / policy_file).string(), ", with ", report_file, " beside it."));
}

void train_one(const Arguments& arguments, const Registry& registry) {
  const fs::path resume = arguments.resume.empty() ? fs::path() : checkpoint_path(arguments.resume);
  const std::string source =
      resume.empty() ? arguments.source : (resume.parent_path() / config_file).string();
  // A damaged file is refused as such, rather than for having no config beside it.
  if (std::error_code ignored; !resume.empty() && !fs::exists(source, ignored))
    open_checkpoint(resume, resume_failure);
  const Config config = load_config(source, arguments.overrides, registry);
  Agent agent = config.make_agent();
  if (!arguments.from.empty()) agent.start_from(open_policy(arguments.from, registry));

  const SignalWatch watch;
  const fs::path folder =
      resume.empty() ? claim_folder(arguments.out, arguments.source, config) : resume.parent_path();
  FolderRun run(folder, config, agent, registry);
  try {
    const TrainResult result = run.train(resume, arguments.stop_after);
    arguments.json ? print(dump_json(run.summary(result))) : print_summary(result, folder);
  } catch (...) {
    // Otherwise the folder could be neither resumed nor used again.
    if (resume.empty() && !run.saved()) release_folder(folder);
    throw;
  }
}

}  // namespace

void train_job(const Arguments& arguments, const Registry& registry) {
  if (arguments.source.empty() && arguments.resume.empty())
    refuse("give a preset, a config file or --resume DIR; see 'tandem train --help'");
  if (arguments.stop_after.value_or(0) < 0)
    refuse("--stop-after is ", *arguments.stop_after, ", but must be at least 0");
  std::error_code ignored;
  const bool resumes_seeds = !seed_folders(arguments.resume).empty() &&
                             !fs::exists(fs::path(arguments.resume) / checkpoint_file, ignored);
  (arguments.seeds || resumes_seeds ? train_seeds : train_one)(arguments, registry);
  if (SignalWatch::flag()) throw Interrupted(SignalWatch::number());
}

}  // namespace tandem::detail
