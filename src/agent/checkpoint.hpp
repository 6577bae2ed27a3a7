#pragma once

#include "agent/agent_core.hpp"
#include "io/checkpoint_migrations.hpp"

namespace tandem::detail {

/// The group of a checkpoint's tensors that belongs to `train` rather than to the agent.
inline constexpr std::string_view run_group = "run";

/// Writes every checkpoint, for `Agent::save` and for `train`. `run`, unless empty, adds the run's
/// part.
void save_checkpoint(AgentCore& agent, const std::filesystem::path& path, Contents contents,
                     Metadata metadata = {}, const std::function<void(Archive&)>& run = {});

inline constexpr std::string_view resume_failure = "cannot resume from ";

/// Refuses a damaged file, with `failure` before its path.
TensorFile open_checkpoint(const std::filesystem::path& path, std::string_view failure);

using RunLoader = std::function<void(Archive& archive, const TensorFile& file)>;

/// Without `run`, the run's part is skipped and the episodes of `train` are ended. If anything
/// throws, the agent is left as it was.
void load_checkpoint(AgentCore& agent, const std::filesystem::path& path,
                     const RunLoader& run = {});

}  // namespace tandem::detail
