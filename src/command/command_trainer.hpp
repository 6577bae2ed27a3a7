#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "command/jobs/jobs.hpp"
#include "command/progress.hpp"
#include "io/json.hpp"
#include "tandem/config/config.hpp"

namespace tandem::detail {

/// `train` as the command calls it: into a run's folder that has been claimed, with progress and a
/// log.
class CommandTrainer {
 public:
  /// One seed of several has a `prefix` for its lines, and its caller says how to resume.
  CommandTrainer(std::filesystem::path folder, const Config& config, StartingAgent& agent,
                 const Registry& registry, const Arguments& arguments,
                 const std::string& prefix = {});

  /// It is paused by the signals of a `SignalWatch`.
  TrainResult train(const std::filesystem::path& resume, std::optional<std::int64_t> stop_after,
                    Ranks* ranks = nullptr);

  /// Whether the folder has a checkpoint of it.
  bool saved() const { return !saved_.empty(); }
  /// The means of what the final episodes reported.
  const Metrics& final_info() const { return final_info_; }
  /// What --json prints.
  Json summary(const TrainResult& result) const;

 private:
  void start(const Progress& progress, const std::filesystem::path& resume);
  void open_logs();
  void note(const Metrics& row);
  void recall_options();
  void warn_of_standstill();
  void say_how_to_resume();

  std::filesystem::path folder_;
  const Config& config_;
  std::map<std::string, Agent>& agents_;
  std::string carried_;
  const Registry& registry_;
  std::string program_;
  bool alone_;
  std::int64_t ranks_ = 1;
  std::optional<double> bad_episodes_;
  Metrics final_info_;
  Metrics stages_;  // Of the curriculum, in the latest row.
  CommandLog log_;
  ProgressDisplay display_;
  std::map<std::filesystem::path, std::int64_t> saved_;
};

}  // namespace tandem::detail
