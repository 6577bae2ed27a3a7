#pragma once

#include <algorithm>
#include <chrono>

namespace tandem::detail {

/// A run's time in seconds, over all its resumes.
class RunClock {
 public:
  /// A resumed run has had `earlier` seconds already, of which it trained for `training`.
  void set_earlier(double earlier, double training) {
    earlier_ = earlier;
    overhead_ = earlier - training;
  }
  void start() { start_ = Clock::now(); }

  double seconds() const {
    return earlier_ + std::chrono::duration<double>(Clock::now() - start_).count();
  }
  /// Without evaluation and checkpoints.
  double train_seconds() const { return seconds() - overhead_; }
  /// Leaves the time of `work` out of that.
  template <class Work>
  void aside(const Work& work) {
    const double before = seconds();
    work();
    overhead_ += seconds() - before;
  }

  /// Reading the clock costs as much as a cheap step, so this skips most readings while steps are
  /// quick. Returns whether it has read the clock.
  bool glance() { return --skips_left_ <= 0 && look(); }
  bool look() {
    constexpr double quick = 1e-3;
    constexpr int most_skipped = 64;
    const double now = seconds();
    skip_ = now - last_look_ < quick ? std::min(2 * skip_, most_skipped) : 1;
    skips_left_ = skip_;
    last_look_ = now;
    return true;
  }
  double last_look() const { return last_look_; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_;
  double earlier_ = 0;
  double overhead_ = 0;
  double last_look_ = 0;
  int skip_ = 1;
  int skips_left_ = 0;
};

}  // namespace tandem::detail
