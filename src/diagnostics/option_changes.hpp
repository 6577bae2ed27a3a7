#pragma once

// What became of the options that differ between a checkpoint and the agent that loads it. Options
// are JSON objects, as text.

#include <functional>
#include <string>
#include <vector>

#include "diagnostics/agent_log.hpp"
#include "tandem/core/fields.hpp"

namespace tandem::detail {

/// `list` may be empty, for an agent that has no table of options.
std::string options_as_json(const std::function<void(Fields&)>& list);

class OptionChanges {
 public:
  /// `saved` is empty if it is not known. Keys that only it has are passed over.
  OptionChanges(const std::string& saved, const std::string& current);

  /// A sentence that names them, for the end of a refusal. Empty if nothing changed.
  std::string describe() const;
  /// Warns of those that only say where learning starts, and so come too late.
  void warn_of_idle_ones(AgentLog& log) const;

 private:
  std::vector<std::string> changed_;
  bool learns_alpha_ = false;
};

}  // namespace tandem::detail
