#pragma once

// Environments in another process. docs/bridges.md has the protocol.

#include <optional>
#include <string>
#include <vector>

#include "tandem/env/batch.hpp"

namespace tandem {

struct ProcessOptions {
  /// A JSON object for the program. Gymnasium's `make` gets it as keyword arguments.
  std::string kwargs = "{}";
  /// The seconds that the program may take over one answer. Unset: any number.
  std::optional<double> timeout{};
  /// The same for its first answer, which includes its start. Unset: `timeout`.
  std::optional<double> startup_timeout{};

  void fields(Fields& table);
};

/// Each batch is one run of `command`, a program and its arguments, which ends with the batch.
BatchFactory process_environment(std::vector<std::string> command,
                                 const ProcessOptions& options = {});

/// Each batch is one Python process with that many copies of a Gymnasium environment. The
/// interpreter is the environment variable TANDEM_PYTHON, or else python3.
BatchFactory gym_environment(const std::string& id, const ProcessOptions& options = {});

}  // namespace tandem
