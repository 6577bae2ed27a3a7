#pragma once

// Sends an agent's log to your spdlog logger. This header is compiled against your own spdlog, of
// any version, so link that yourself. Tandem's libraries do not link it.

#include <spdlog/logger.h>

#include <memory>
#include <string_view>
#include <utility>

#include "tandem/core/error.hpp"
#include "tandem/core/log.hpp"

namespace tandem {

/// For `agent.set_log(tandem::spdlog_sink(logger))`. The sink keeps the logger alive. With a
/// `BackgroundLearner` it is called from another thread, so use spdlog's `_mt` sinks.
inline LogSink spdlog_sink(std::shared_ptr<spdlog::logger> logger) {
  if (!logger) throw InputError("spdlog_sink needs a logger, but was given a null pointer");
  return [logger = std::move(logger)](LogLevel level, std::string_view message) {
    const auto own = level == LogLevel::info      ? spdlog::level::info
                     : level == LogLevel::warning ? spdlog::level::warn
                                                  : spdlog::level::err;
    logger->log(own, spdlog::string_view_t(message.data(), message.size()));
  };
}

}  // namespace tandem
