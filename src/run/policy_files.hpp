#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "agent/learners.hpp"
#include "io/run_file_names.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

inline constexpr const char* latest_policy_file = "latest.safetensors";
inline constexpr const char* kept_policies_folder = "policies";
inline constexpr const char* animation_file = "episode.gif";

/// Saves a run's policies in `PolicyFileOptions::folder`, and does nothing without one.
class PolicyFiles {
 public:
  PolicyFiles(const Learners& learners, const TrainOptions& options);

  bool active() const { return !options_.folder.empty(); }
  /// After the periodic evaluation at that step of the run.
  void add(const std::vector<Policy>& policies, std::int64_t steps, bool best) const;
  /// As the run ends or pauses.
  void close(const std::vector<Policy>& kept, const std::vector<Policy>& latest) const;

 private:
  /// Each under `path`, with its learner's name before the file's.
  void save(const std::vector<Policy>& policies, const std::filesystem::path& path) const;
  /// It shows a policy that is about to be replaced.
  void remove_animation() const;
  void prune(const std::string& prefix, std::int64_t steps) const;

  const Learners& learners_;
  const PolicyFileOptions& options_;
  std::int64_t keep_;
  bool evaluates_;
};

}  // namespace tandem::detail
