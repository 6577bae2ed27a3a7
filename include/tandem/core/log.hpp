#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

namespace tandem {

enum class LogLevel : std::uint8_t { info, warning, error };

constexpr std::array<std::string_view, 3> names_of(LogLevel /*level*/) {
  return {"info", "warning", "error"};
}

/// Takes one line, with no newline. An agent calls its sink from one thread at a time, which may be
/// a background learner's. The sink must not call that agent.
using LogSink = std::function<void(LogLevel level, std::string_view message)>;

}  // namespace tandem
