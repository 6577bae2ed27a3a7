#pragma once

#include <optional>
#include <string>

#include "command/log.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// `value` with that many decimals, in any locale.
std::string fixed(double value, int decimals);

/// Shows a run's progress on standard error: a bar on a terminal, and plain lines elsewhere.
class ProgressDisplay {
 public:
  /// A run that is not `alone` on the screen draws no bar.
  enum class Screen : std::uint8_t { alone, shared };
  ProgressDisplay(CommandLog log, Screen screen);

  double interval_seconds() const { return terminal_ ? 0.1 : 2; }
  void show(const Progress& progress);

 private:
  CommandLog log_;
  bool terminal_;
  std::optional<double> last_return_;
};

}  // namespace tandem::detail
