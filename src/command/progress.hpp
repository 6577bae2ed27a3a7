#pragma once

#include <optional>
#include <string>

#include "tandem/run/train.hpp"

namespace tandem::detail {

/// Writes a line to standard error.
void note(std::string_view line);

/// `value` with that many decimals, in any locale.
std::string fixed(double value, int decimals);

/// Shows a run's progress on standard error: a bar on a terminal, and plain lines elsewhere.
class ProgressDisplay {
 public:
  /// With a `prefix` for its lines it shares the screen, and so draws no bar.
  explicit ProgressDisplay(std::string prefix);

  double interval_seconds() const { return terminal_ ? 0.1 : 2; }
  void show(const Progress& progress);
  /// Writes a line that stays, in the bar's place.
  void interject(std::string_view line);

  /// Ends the bar's line, so that what follows starts on its own.
  void finish();

 private:
  std::string prefix_;
  bool terminal_;
  bool drawn_ = false;
  std::optional<double> last_return_;
};

}  // namespace tandem::detail
