#pragma once

// What a sweep tries, and how far each trial has come. It is stored as sweep.json.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tandem/core/fields.hpp"

namespace tandem::detail {

inline constexpr const char* sweep_file = "sweep.json";

struct Trial {
  /// As for --set.
  std::vector<std::string> settings{};
  /// The mean over its seeds at the end of each stage that it has done. Unset where a seed failed.
  std::vector<std::optional<double>> scores{};

  void fields(Fields& table);
};

/// Successive halving (Jamieson and Talwalkar, 2016): the best third go on to three times the
/// steps.
struct SweepPlan {
  static constexpr std::size_t stages = 3;

  std::int64_t version = 1;
  std::int64_t steps = 0;
  std::int64_t seeds = 0;
  std::vector<Trial> trials{};
  /// How many stages ended before every run had begun to learn. Those drop only what failed.
  std::int64_t idle_stages = 0;

  /// The config as it is, and then up to `count` - 1 different points of a Latin hypercube. Each
  /// range is KEY=LOW..HIGH or KEY=[A, B, ...].
  static std::vector<Trial> draw(const std::vector<std::string>& ranges, Index count,
                                 std::uint64_t seed);
  static SweepPlan load(const std::filesystem::path& folder);
  void save(const std::filesystem::path& folder) const;

  /// Where a stage ends.
  std::int64_t steps_of(std::size_t stage) const;
  /// The trials that take part in a stage, once the earlier ones are done. After the last stage it
  /// is the winner alone.
  std::vector<std::size_t> entrants(std::size_t stage) const;
  /// The folder of the winner's fresh runs.
  static constexpr const char* best_name = "best";
  static constexpr const char* trial_prefix = "trial-";
  static std::string name_of(std::size_t trial) { return text(trial_prefix, trial); }

  void fields(Fields& table);
};

}  // namespace tandem::detail
