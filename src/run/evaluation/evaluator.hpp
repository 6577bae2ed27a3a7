#pragma once

#include "run/bad_episode_count.hpp"
#include "run/evaluation/evaluation_episodes.hpp"
#include "run/games/game_run.hpp"
#include "run/train_options.hpp"

namespace tandem::detail {

/// Evaluates the policies of a run, and keeps the best.
class Evaluator {
 public:
  /// One for each learner.
  using Policies = std::vector<Policy>;

  /// Finds an environment to evaluate in, or makes one. `source` has to outlive any call of `due`
  /// or `environment_is_free`. Unless `game` is null, it plays the episodes instead.
  Evaluator(const Learners& learners, const TrainOptions& options, EnvironmentPool& environments,
            const ExperienceSource& source, GameRun* game, BadEpisodeCount& bad_episodes);

  /// False while the one environment that it shares with training is in an episode.
  bool environment_is_free() const { return !borrows_ || source_.between_episodes(); }
  /// Whether a periodic evaluation can and should run at that step of the run.
  bool due(std::int64_t steps) const {
    return interval_ > 0 && (steps_ == owed || steps / interval_ > steps_ / interval_) &&
           environment_is_free();
  }
  /// Whether the policy at that step has yet to compete for the best.
  bool lacks(std::int64_t steps) const {
    return interval_ > 0 && (best_.empty() || steps_ != steps);
  }

  // Of `control`, the next three read the interrupt and `on_step`.

  struct Outcome {
    Evaluation result;
    Metrics info;
    bool best = false;
  };
  /// A periodic evaluation. It keeps the policy unless an earlier one did better; of equals, the
  /// later has learned more. Empty if it was interrupted.
  std::optional<Outcome> compete(const Policies& policies, std::int64_t steps,
                                 const EvaluationControl& control);
  /// Scores the best policy again if the environment or the settings may have changed since, as
  /// across a resume. Returns false if it was interrupted.
  bool refresh_best(const EvaluationControl& control);
  /// The final episodes, which play no part in choosing. Empty if there are none, or if
  /// interrupted.
  std::optional<PlayedEpisodes> score(const Policies& policies, const EvaluationControl& control);
  /// These two only warn, whatever goes wrong, since the run's work is done by then. The first
  /// warns of a policy that is much better when it samples, which shows as a gap between the score
  /// and the return in training.
  void compare_with_sampling(const Policies& policies, const Evaluation& score,
                             double training_return, const EvaluationControl& control);
  void animate(const Policies& policies, const std::filesystem::path& path,
               const EvaluationControl& control);

  /// The best, or the learners' last where periodic evaluation is off.
  Policies kept_policies() const {
    return interval_ > 0 && !best_.empty() ? best_ : learners_.policies();
  }
  std::optional<double> latest_return() const { return latest_return_; }

  void persist(Archive& archive);

 private:
  /// In place of the latest evaluation's step: the next is due at once.
  static constexpr std::int64_t owed = -1;

  /// What policies are compared by: `best_by`, and then the return.
  using Merit = std::pair<double, double>;

  GameRun::Selection selection() const {
    return game_ != nullptr ? game_->selection() : GameRun::Selection::evaluation;
  }
  Merit merit_of(const PlayedEpisodes& played) const;
  std::optional<PlayedEpisodes> play(const Policies& policies, EvaluateOptions options,
                                     EvaluationControl control);
  std::optional<PlayedEpisodes> play_once(const Policies& policies, const EvaluateOptions& options,
                                          const EvaluationControl& control);
  EvaluateOptions options_for(std::int64_t episodes) const;

  const Learners& learners_;
  AgentCore& agent_;  // The first.
  const ExperienceSource& source_;
  GameRun* game_;
  BadEpisodeCount& bad_episodes_;
  std::optional<EvaluationSchedule> schedule_;
  Curriculum curriculum_;  // With evaluation's overrides.
  std::int64_t interval_;
  std::int64_t run_steps_;
  EnvironmentBatch* environment_ = nullptr;
  bool borrows_ = false;

  /// Whether an episode has shown that the environment has no time limit.
  bool endless_ = false;
  Policies best_;
  Merit best_merit_{};
  /// Whether that merit may not be comparable with a new one.
  bool stale_ = false;
  std::optional<double> latest_return_;
  /// Of the latest evaluation; 0 before the first.
  std::int64_t steps_ = 0;
};

}  // namespace tandem::detail
