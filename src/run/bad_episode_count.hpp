#pragma once

#include "diagnostics/agent_log.hpp"
#include "rollout/bad_episode.hpp"

namespace tandem::detail {

/// The bad episodes of a whole run, in training and in evaluation.
struct BadEpisodeCount {
  std::int64_t most = 0;
  std::int64_t count = 0;

  /// Refuses the one that is too many. Only the first few are logged.
  void add(const std::vector<std::string>& messages, AgentLog& log) {
    constexpr std::int64_t most_logged = 10;
    for (const std::string& message : messages) {
      require_bad_episodes(++count, most, message);
      if (count > most_logged) continue;
      log.write(LogLevel::warning, message, ". It is cut off, as bad episode ", count, " of the ",
                most, " that max_bad_episodes allows",
                count == most_logged ? "; from here on only rollout/bad_episodes counts them" : "");
    }
  }
};

}  // namespace tandem::detail
