#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "tandem/core/detail/text.hpp"
#include "tandem/core/log.hpp"

namespace tandem::detail {

/// The host's sink, if it gave one, for one thread at a time.
class AgentLog {
 public:
  void set(LogSink sink) {
    const std::scoped_lock lock(mutex_);
    sink_ = std::move(sink);
  }

  template <class... Parts>
  void write(LogLevel level, const Parts&... parts) {
    const std::scoped_lock lock(mutex_);
    if (sink_) sink_(level, text(parts...));
  }

  void warn_of_dropping() {
    if (warned_.exchange(true)) return;
    write(LogLevel::warning,
          "steps arrive faster than they are learned from, so some are being dropped; "
          "the metric train/dropped_steps counts them");
  }

 private:
  std::mutex mutex_;
  LogSink sink_;
  std::atomic<bool> warned_ = false;
};

}  // namespace tandem::detail
