#pragma once

// Runs of one config that differ in their seed, each in an ordinary run's folder.

#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include "command/jobs/jobs.hpp"
#include "io/json.hpp"

namespace tandem::detail {

struct SeedRun {
  std::filesystem::path folder;
  Config config;
  /// Comes before the seed in its messages.
  std::string label{};
  /// Null unless it has been trained.
  Json summary{};

  bool started() const;
  /// From its checkpoint, if it has one.
  void train(const Arguments& arguments, const Registry& registry);
};

/// The config and the folder that stand above the runs: those of --resume, or else new ones.
Config outer_config(const Arguments& arguments, const Registry& registry);
std::filesystem::path outer_folder(const Arguments& arguments, const Config& config);

/// Returns `count`, unless the config cannot have that many seeds.
/// `further` seeds have to fit after those.
std::int64_t checked_seed_count(const Config& config, std::int64_t count, std::int64_t further = 0);

/// `count` seeds from the config's on, each with that many threads or the fewest that it needs.
/// Folders that `root` lacks are made.
std::vector<SeedRun> seed_runs(const std::filesystem::path& root, const Config& config,
                               std::int64_t count, std::int64_t threads, const Registry& registry);

/// A run that fails does not stop the others. Returns one such failure.
std::exception_ptr train_side_by_side(std::vector<SeedRun>& runs, std::int64_t threads,
                                      const Arguments& arguments, const Registry& registry);

/// What --json prints. Counts are sums. Scores are summarised only if every seed has one, lest the
/// unlucky be left out.
Json summarize(const std::vector<SeedRun>& runs, const std::filesystem::path& root);
/// Prints that for people.
void print_seeds(const Json& all);

}  // namespace tandem::detail
