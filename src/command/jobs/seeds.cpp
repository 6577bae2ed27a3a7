// train --seeds: a folder with the config as it was given, and in it an ordinary run for each seed.

#include <algorithm>

#include "command/report/report.hpp"
#include "command/run_folder.hpp"
#include "command/seed_runs.hpp"
#include "command/signals.hpp"
#include "platform/paths.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

std::vector<SeedRun> earlier_seeds(const Arguments& arguments, const Registry& registry) {
  std::vector<SeedRun> runs;
  for (const fs::path& folder : seed_folders(path_of(arguments.resume))) {
    const std::string source = text(folder / config_file);
    std::vector<std::string> overrides = arguments.overrides;
    const Config saved = load_config(source, {}, registry);
    overrides.push_back(text("threads=", saved.train_options().threads));
    runs.push_back({folder, load_config(source, overrides, registry)});
    if (runs.back().config.seed() != saved.seed()) refuse("the seed of ", folder, " cannot change");
  }
  return runs;
}

}  // namespace

void train_seeds(const Arguments& arguments, const Registry& registry) {
  const bool resumes = !arguments.resume.empty();
  const Config config = outer_config(arguments, registry);
  const std::int64_t count = checked_seed_count(config, arguments.seeds.value_or(1));
  // This refuses what every seed would, before there are folders.
  if (!resumes) starting_agent(config, {}, registry);
  log_choices(config, arguments.log);

  const SignalWatch watch;
  const fs::path root = outer_folder(arguments, config);
  const PauseFileWatch pause(root, arguments.log);
  // Threads go to further seeds first, so that a seed's result does not depend on them.
  const std::int64_t threads = config.train_options().threads;
  std::vector<SeedRun> runs = resumes ? earlier_seeds(arguments, registry)
                                      : seed_runs(root, config, count, threads / count, registry);
  const std::exception_ptr failure = train_side_by_side(runs, threads, arguments, registry);

  const Json all = summarize(runs, root);
  if (std::ranges::any_of(runs, &SeedRun::started)) {
    try_to_write_report(root, registry, arguments.log);
    if (all["finished"] == false)
      arguments.log.info(text("To go on with every seed: ", arguments.program, " train --resume ",
                              for_shell(root)));
  } else if (failure && !resumes) {
    for (const SeedRun& run : runs) release_folder(run.folder);
    release_folder(root);
  }
  if (failure) std::rethrow_exception(failure);
  if (arguments.json) return print(dump_json(all));
  print_seeds(all);
  print(text("Saved ", root / report_file, ", with a folder for each seed beside it."));
}

}  // namespace tandem::detail
