#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "command/progress.hpp"
#include "io/json.hpp"
#include "tandem/config/config.hpp"

namespace tandem::detail {

/// Trains into a folder that has been claimed, keeping the user informed.
class CommandTrainer {
 public:
  /// One of several has a `prefix` for its lines, and leaves it to the caller to say how to resume.
  CommandTrainer(std::filesystem::path folder, const Config& config, Agent& agent,
                 const Registry& registry, std::string program, std::string prefix = {});

  /// It is paused by the signals of a `SignalWatch`.
  TrainResult train(const std::filesystem::path& resume, std::optional<std::int64_t> stop_after,
                    Ranks* ranks = nullptr);

  /// Whether the folder has a checkpoint of it.
  bool saved() const { return !saved_.empty(); }
  /// What --json prints.
  Json summary(const TrainResult& result) const;

 private:
  void start(const Progress& progress, const std::filesystem::path& resume);
  void warn_of_standstill();
  void save(Policy policy) const;
  void say_how_to_resume();

  std::filesystem::path folder_;
  const Config& config_;
  Agent& agent_;
  const Registry& registry_;
  std::string program_;
  bool alone_;
  std::int64_t ranks_ = 1;
  ProgressDisplay display_;
  std::map<std::filesystem::path, std::int64_t> saved_;
};

}  // namespace tandem::detail
