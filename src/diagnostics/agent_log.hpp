#pragma once

#include <mutex>
#include <set>
#include <string>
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

  /// Only the first warning about each `topic` is written.
  template <class... Parts>
  void warn_once(std::string_view topic, const Parts&... parts) {
    const std::scoped_lock lock(mutex_);
    if (!sink_ || topics_.contains(topic)) return;
    topics_.emplace(topic);
    sink_(LogLevel::warning, text(parts...));
  }

 private:
  std::mutex mutex_;
  LogSink sink_;
  std::set<std::string, std::less<>> topics_;
};

}  // namespace tandem::detail
