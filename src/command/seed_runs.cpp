#include "command/seed_runs.hpp"

#include <atomic>
#include <limits>

#include "command/command_trainer.hpp"
#include "command/run_folder.hpp"
#include "command/signals.hpp"
#include "core/attempt.hpp"
#include "platform/paths.hpp"
#include "platform/thread_pool.hpp"
#include "tandem/math/detail/statistics.hpp"

namespace tandem::detail {

namespace fs = std::filesystem;

bool SeedRun::started() const {
  std::error_code ignored;
  return fs::exists(folder / checkpoint_file, ignored);
}

void SeedRun::train(const Arguments& arguments, const Registry& registry) {
  const std::string prefix = text(label, "seed ", config.seed(), ": ");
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

Config outer_config(const Arguments& arguments, const Registry& registry) {
  const fs::path stored = path_of(arguments.resume) / config_file;
  return load_config(arguments.resume.empty() ? arguments.source : text(stored),
                     arguments.overrides, registry);
}

fs::path outer_folder(const Arguments& arguments, const Config& config) {
  return arguments.resume.empty() ? claim_folder(arguments.out, arguments.source, config)
                                  : path_of(arguments.resume);
}

std::int64_t checked_seed_count(const Config& config, std::int64_t count, std::int64_t further) {
  FieldVisitor().add("--seeds", count, {}, Range::between(1, 1000));
  if (config.seed() > std::numeric_limits<std::int64_t>::max() - count - further)
    refuse("the seeds would pass 2^63; start lower");
  return count;
}

std::vector<SeedRun> seed_runs(const fs::path& root, const Config& config, std::int64_t count,
                               std::int64_t threads, const Registry& registry) {
  threads = std::max(threads, config.train_options().samplers.value_or(0) + 1);
  std::vector<SeedRun> runs;
  for (std::int64_t seed = config.seed(); seed < config.seed() + count; ++seed) {
    Config own =
        Config::parse(config.to_json(), {text("seed=", seed), text("threads=", threads)}, registry);
    fs::path folder = root / text(seed_prefix, seed);
    if (std::error_code ignored; !fs::exists(folder / config_file, ignored))
      claim_folder(text(folder), {}, own);
    runs.push_back({std::move(folder), std::move(own)});
  }
  return runs;
}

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

Json summarize(const std::vector<SeedRun>& runs, const fs::path& root) {
  Json all{{"steps", 0}, {"updates", 0}, {"train_seconds", 0.0}, {"mean_return", nullptr}};
  for (const char* key : {"backend", "device", "kernels"}) all[key] = nullptr;
  Json each = Json::array();
  std::vector<double> scores;
  bool finished = !runs.empty();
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
  const bool scored = !runs.empty() && scores.size() == runs.size();
  if (scored)
    all["mean_return"] =
        std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
  all["out"] = text(root);
  all["finished"] = finished;
  all["iqm"] = scored ? Json(interquartile_mean(scores)) : Json();
  all["iqm_interval"] = scored && scores.size() > 1 ? Json(interquartile_interval(scores)) : Json();
  all["seeds"] = each;
  return all;
}

void print_seeds(const Json& all) {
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
}

}  // namespace tandem::detail
