#pragma once

#include "agent/learners.hpp"
#include "io/checkpoint_migrations.hpp"

namespace tandem::detail {

/// The group of a checkpoint's tensors that belongs to `train` rather than to the agent.
inline constexpr std::string_view run_group = "run";

/// A checkpoint of several learners has their names in its metadata under this key. The first's
/// tensors lie where a lone agent's do, and each other's in this group, under its name.
inline constexpr const char* learners_key = "learners";

/// Writes every checkpoint, for `Agent::save` and for `train`. `run`, unless empty, adds the run's
/// part.
void save_checkpoint(const Learners& learners, const std::filesystem::path& path, Contents contents,
                     Metadata metadata = {}, const std::function<void(Archive&)>& run = {});

inline constexpr std::string_view resume_failure = "cannot resume from ";

/// Refuses a damaged file, with `failure` before its path.
TensorFile open_checkpoint(const std::filesystem::path& path, std::string_view failure);

using RunLoader = std::function<void(Archive& archive, const TensorFile& file)>;

/// Without `run`, the run's part is skipped and the episodes of `train` are ended. If anything
/// throws, the agents are left as they were.
void load_checkpoint(const Learners& learners, const std::filesystem::path& path,
                     const RunLoader& run = {});

/// Saves or loads a policy for each of the learners, in the group `name`.
void persist_policies(Archive& archive, std::string_view name, const Learners& learners,
                      std::vector<Policy>& policies);

}  // namespace tandem::detail
