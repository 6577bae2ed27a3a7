// train --seeds: a folder with the config as it was given, and in it an ordinary run for each seed.

#include <atomic>
#include <limits>

#include "command/command_trainer.hpp"
#include "command/jobs/jobs.hpp"
#include "command/report/report.hpp"
#include "command/run_folder.hpp"
#include "command/signals.hpp"
#include "core/attempt.hpp"
#include "platform/thread_pool.hpp"
#include "tandem/math/detail/statistics.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

struct SeedRun {
  fs::path folder;
  Config config;
  /// Null unless it has been trained.
  Json summary{};
  bool started() const {
    std::error_code ignored;
    return fs::exists(folder / checkpoint_file, ignored);
  }

  void train(const Arguments& arguments, const Registry& registry) {
    const std::string prefix = text("seed ", config.seed(), ": ");
    const fs::path resume = started() ? folder / checkpoint_file : fs::path();
    try {
      StartingAgent agent = starting_agent(config, resume, registry);
      CommandTrainer run(folder, config, agent, registry, arguments, prefix);
      summary = run.summary(run.train(resume, arguments.stop_after));
      summary["seed"] = config.seed();
    } catch (...) {
      arguments.log.for_run(prefix).error(current_message());
      throw;
    }
  }
};

/// Threads go to further seeds first, so that a seed's result does not depend on them.
std::vector<SeedRun> new_seeds(const fs::path& root, const Config& config, std::int64_t count,
                               const Registry& registry) {
  const TrainOptions& options = config.train_options();
  const std::int64_t threads = std::max(options.threads / count, options.samplers.value_or(0) + 1);
  std::vector<SeedRun> runs;
  for (std::int64_t seed = config.seed(); seed < config.seed() + count; ++seed) {
    Config own =
        Config::parse(config.to_json(), {text("seed=", seed), text("threads=", threads)}, registry);
    runs.push_back(
        {claim_folder((root / text(seed_prefix, seed)).string(), {}, own), std::move(own)});
  }
  return runs;
}

std::vector<SeedRun> earlier_seeds(const Arguments& arguments, const Registry& registry) {
  std::vector<SeedRun> runs;
  for (const fs::path& folder : seed_folders(arguments.resume)) {
    const std::string source = (folder / config_file).string();
    std::vector<std::string> overrides = arguments.overrides;
    const Config saved = load_config(source, {}, registry);
    overrides.push_back(text("threads=", saved.train_options().threads));
    runs.push_back({folder, load_config(source, overrides, registry)});
    if (runs.back().config.seed() != saved.seed())
      refuse("the seed of ", folder.string(), " cannot change");
  }
  return runs;
}

/// A seed that fails does not stop the others. Returns one such failure.
std::exception_ptr train_side_by_side(std::vector<SeedRun>& runs, std::int64_t threads,
                                      const Arguments& arguments, const Registry& registry) {
  std::vector<std::exception_ptr> failures(runs.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&](Index /*worker*/) {
    for (std::size_t i = next++; i < runs.size() && !SignalWatch::flag(); i = next++) {
      try {
        runs[i].train(arguments, registry);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  };
  const Index width =
      std::clamp<Index>(threads / runs.front().config.train_options().threads, 1, std::ssize(runs));
  ThreadPool(width).run(width, Task(&work), width);
  std::erase(failures, nullptr);
  return failures.empty() ? nullptr : failures.front();
}

/// Counts are sums. Scores are summarised only if every seed has one, lest the unlucky be left out.
Json summarize(const std::vector<SeedRun>& runs, const fs::path& root) {
  Json all{{"steps", 0}, {"updates", 0}, {"train_seconds", 0.0}, {"mean_return", nullptr}};
  Json each = Json::array();
  std::vector<double> scores;
  bool finished = true;
  for (const SeedRun& run : runs) {
    finished = finished && !run.summary.is_null() && run.summary["finished"].get<bool>();
    if (run.summary.is_null()) continue;
    for (const char* key : {"steps", "updates"})
      all[key] = all[key].get<std::int64_t>() + run.summary[key].get<std::int64_t>();
    all["train_seconds"] =
        all["train_seconds"].get<double>() + run.summary["train_seconds"].get<double>();
    for (const char* key : {"backend", "device", "kernels"}) all[key] = run.summary[key];
    if (run.summary["mean_return"].is_number()) scores.push_back(run.summary["mean_return"]);
    each.push_back(run.summary);
  }
  const bool scored = scores.size() == runs.size();
  if (scored)
    all["mean_return"] =
        std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
  all["out"] = root.string();
  all["finished"] = finished;
  all["iqm"] = scored ? Json(interquartile_mean(scores)) : Json();
  all["iqm_interval"] = scored && scores.size() > 1 ? Json(interquartile_interval(scores)) : Json();
  all["seeds"] = each;
  return all;
}

void print_seeds(const Json& all, const fs::path& root) {
  for (const Json& one : all["seeds"]) {
    print(text("Seed ", dump_json(one["seed"]), ": ", dump_json(one["steps"]), " steps in ",
               fixed(one["train_seconds"], 2), " s",
               one["mean_return"].is_null() ? "" : ", mean return " + fixed(one["mean_return"], 2),
               "."));
  }
  if (const Json& interval = all["iqm_interval"]; !interval.is_null()) {
    print(text("Interquartile mean ", fixed(all["iqm"], 2), " over ", all["seeds"].size(),
               " seeds; 95% confidence interval ", fixed(interval[0], 2), " to ",
               fixed(interval[1], 2), "."));
  }
  print(text("Saved ", (root / report_file).string(), ", with a folder for each seed beside it."));
}

}  // namespace

void train_seeds(const Arguments& arguments, const Registry& registry) {
  const bool resumes = !arguments.resume.empty();
  const Config config =
      load_config(resumes ? (fs::path(arguments.resume) / config_file).string() : arguments.source,
                  arguments.overrides, registry);
  std::int64_t count = arguments.seeds.value_or(1);
  FieldVisitor().add("--seeds", count, {}, Range::between(1, 1000));
  if (config.seed() > std::numeric_limits<std::int64_t>::max() - count)
    refuse("the seeds would pass 2^63; start lower");
  // This refuses what every seed would, before there are folders.
  if (!resumes) starting_agent(config, {}, registry);

  const SignalWatch watch;
  const fs::path root =
      resumes ? fs::path(arguments.resume) : claim_folder(arguments.out, arguments.source, config);
  std::vector<SeedRun> runs =
      resumes ? earlier_seeds(arguments, registry) : new_seeds(root, config, count, registry);
  const std::exception_ptr failure =
      train_side_by_side(runs, config.train_options().threads, arguments, registry);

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
  arguments.json ? print(dump_json(all)) : print_seeds(all, root);
}

}  // namespace tandem::detail
