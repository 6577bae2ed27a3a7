#pragma once

#include "agent/agent_core.hpp"
#include "io/archive_file.hpp"

namespace tandem::detail {

inline constexpr FileFormat checkpoint_format{.name = "tandem.checkpoint", .version = 1};
/// The group of a checkpoint's tensors that belongs to `train` rather than to the agent.
inline constexpr std::string_view run_group = "run";

/// `run`, unless it is empty, adds its part.
void save_checkpoint(AgentCore& agent, const std::filesystem::path& path, Contents contents,
                     Metadata metadata = {}, const std::function<void(Archive&)>& run = {});

inline constexpr std::string_view resume_failure = "cannot resume from ";

/// Refuses a damaged file, with `failure` before its path.
TensorFile open_checkpoint(const std::filesystem::path& path, std::string_view failure);

using RunLoader = std::function<void(Archive& archive, const TensorFile& file)>;

/// Without `run`, that part is passed over and its episodes are ended. If anything throws, the
/// agent is left as it was.
void load_checkpoint(AgentCore& agent, const std::filesystem::path& path,
                     const RunLoader& run = {});

}  // namespace tandem::detail
