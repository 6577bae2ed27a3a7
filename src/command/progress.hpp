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
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  /// Ends the bar's line, so that an error starts on its own.
  ~ProgressDisplay();

  double interval_seconds() const { return terminal_ ? 0.1 : 2; }
  void show(const Progress& progress);
  /// Writes a line that stays, in the bar's place.
  void interject(std::string_view line);

 private:
  bool terminal_;
  bool drawn_ = false;
  std::optional<double> last_return_;
};

}  // namespace tandem::detail
