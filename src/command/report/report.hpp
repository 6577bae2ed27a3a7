#pragma once

#include <filesystem>
#include <vector>

#include "command/log.hpp"
#include "tandem/config/registry.hpp"

namespace tandem::detail {

/// Each of `sources` is a run's folder, or a folder of those.
void write_report(const std::vector<std::filesystem::path>& sources,
                  const std::filesystem::path& output, const Registry& registry);

/// Into the folder. A failure is only a warning, since the run's own outcome matters more.
void try_to_write_report(const std::filesystem::path& folder, const Registry& registry,
                         const CommandLog& log);

}  // namespace tandem::detail
