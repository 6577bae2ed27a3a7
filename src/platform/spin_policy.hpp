#pragma once

#include <algorithm>

namespace tandem::detail {

/// Whether to start a wait for another process awake. That saves the time of waking up, but on a
/// busy machine giving way costs a whole time slice. So each miss doubles the waits that sleep at
/// once.
class SpinPolicy {
 public:
  bool begin() {
    spinning_ = rest_ == 0;
    rest_ -= spinning_ ? 0 : 1;
    return spinning_;
  }
  void end(bool was_brief) {
    constexpr int longest_rest = 1024;
    if (!spinning_) return;
    penalty_ = was_brief ? penalty_ * 7 / 8 : std::min(2 * penalty_ + 1, longest_rest);
    rest_ = was_brief ? 0 : penalty_;
  }

 private:
  bool spinning_ = false;
  int rest_ = 0;
  int penalty_ = 0;
};

}  // namespace tandem::detail
