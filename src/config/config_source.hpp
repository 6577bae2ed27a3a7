#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tandem/config/config.hpp"

namespace tandem::detail {

/// How `"defaults": "auto"` finds the spaces. By default it makes the config's environment.
struct SpaceLookup {
  /// In place of that environment's.
  std::optional<EnvironmentSpec> given{};
  /// If false, an environment that would run code which the config names is refused.
  bool runs_code = true;
};

/// The text of a preset, or else of a file.
std::string config_text(const std::string& preset_or_file);

}  // namespace tandem::detail
