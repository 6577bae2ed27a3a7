#pragma once

#include <filesystem>

#include "tandem/policy/policy.hpp"

namespace tandem::detail {

/// Whether the file's header calls it a checkpoint. False for one that cannot be read.
bool is_checkpoint(const std::filesystem::path& path);

/// The policy of a checkpoint's last complete round. It does not name its environment.
Policy load_checkpoint_policy(const std::filesystem::path& path, const NetworkMaker& make,
                              const ModuleFinder& find);

}  // namespace tandem::detail
