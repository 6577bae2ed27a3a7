#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>

#include "tandem/memory/demonstrations.hpp"
#include "tandem/run/evaluate.hpp"

namespace tandem::detail {

struct EvaluationControl {
  SeedUse use = SeedUse::score;
  /// The bad episodes that count against `max_bad_episodes` already.
  std::int64_t earlier_bad_episodes = 0;
  /// It plays no further episodes once `episode_limit` has ended this many.
  std::int64_t most_unfinished = std::numeric_limits<std::int64_t>::max();
  const std::atomic<bool>* interrupt = nullptr;
  /// Called before each step, with the episodes and the steps that have been played.
  std::function<void(std::int64_t episodes, std::int64_t steps)> on_step{};
  /// Unless null it gets every step, which needs a batch of one environment.
  DemonstrationWriter* recording = nullptr;
};

struct PlayedEpisodes {
  Evaluation result{};
  /// For each episode that was not bad, the numbers that it reported.
  std::vector<Metrics> sound{};
  /// The means of those numbers.
  Metrics info{};
  /// The episodes that `episode_limit` ended.
  std::int64_t unfinished = 0;
  /// A message for each bad episode.
  std::vector<std::string> bad{};
  /// Of a game: the episodes that did not repeat another move for move.
  std::int64_t distinct = 0;
};

/// The episodes of an evaluation, which may end in any order.
class EpisodeScores {
 public:
  enum class Ending : std::uint8_t { natural, limit, bad };
  struct Score {
    double total;
    std::int64_t length;
    Ending ending;
    Metrics info;
  };

  void add(std::int64_t episode, Score score);
  /// Refuses the bad episode that is one too many.
  void add_bad(const std::string& message, const EvaluateOptions& options,
               const EvaluationControl& control);

  std::int64_t count() const { return std::ssize(scores_); }
  bool complete(const EvaluateOptions& options, const EvaluationControl& control) const {
    return count() == options.episodes || unfinished_ >= control.most_unfinished;
  }
  PlayedEpisodes summarize() const;

 private:
  std::map<std::int64_t, Score> scores_;
  std::int64_t unfinished_ = 0;
  std::vector<std::string> bad_;
};

/// For the one environment of an evaluation outside a run.
BatchRequest evaluation_request(const EvaluateOptions& options);
/// Empty if it was interrupted.
std::optional<PlayedEpisodes> play_episodes(const Policy& policy, EnvironmentBatch& batch,
                                            const EvaluateOptions& options,
                                            const EvaluationControl& control);

}  // namespace tandem::detail
