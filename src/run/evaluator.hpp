#pragma once

#include "run/bad_episode_count.hpp"
#include "run/evaluation_episodes.hpp"
#include "run/train_options.hpp"

namespace tandem::detail {

/// Evaluates the policies of a run, and keeps the best.
class Evaluator {
 public:
  /// Finds an environment to evaluate in, or makes one. `source` has to outlive any call of `due`
  /// or `environment_is_free`.
  Evaluator(AgentCore& agent, const TrainOptions& options, EnvironmentPool& environments,
            const ExperienceSource& source, BadEpisodeCount& bad_episodes);

  /// False while the one environment that it shares with training is in an episode.
  bool environment_is_free() const { return !borrows_ || source_.between_episodes(); }
  /// Whether a periodic evaluation can and should run at that step of the run.
  bool due(std::int64_t steps) const {
    return interval_ > 0 && (steps_ == owed || steps / interval_ > steps_ / interval_) &&
           environment_is_free();
  }
  /// Whether the policy at that step has yet to compete for the best.
  bool lacks(std::int64_t steps) const { return interval_ > 0 && (!best_ || steps_ != steps); }

  // Of `control`, the next three read the interrupt and `on_step`.

  struct Outcome {
    Evaluation result;
    Metrics info;
    bool best = false;
  };
  /// A periodic evaluation. It keeps the policy unless an earlier one did better; of equals, the
  /// later has learned more. Empty if it was interrupted.
  std::optional<Outcome> compete(const Policy& policy, std::int64_t steps,
                                 const EvaluationControl& control);
  /// Scores the best policy again if the environment or the settings may have changed since, as
  /// across a resume. Returns false if it was interrupted.
  bool refresh_best(const EvaluationControl& control);
  /// The final episodes, which play no part in choosing. Empty if there are none, or if
  /// interrupted.
  std::optional<PlayedEpisodes> score(const Policy& policy, const EvaluationControl& control);
  /// These two only warn, whatever goes wrong, since the run's work is done by then. The first
  /// warns of a policy that is much better when it samples, which shows as a gap between the score
  /// and the return in training.
  void compare_with_sampling(const Policy& policy, const Evaluation& score, double training_return,
                             const EvaluationControl& control);
  void animate(const Policy& policy, const std::filesystem::path& path,
               const EvaluationControl& control);

  /// The best policy, or the agent's last where periodic evaluation is off.
  Policy kept_policy() const { return interval_ > 0 && best_ ? *best_ : agent_.policy(); }
  std::optional<double> latest_return() const { return latest_return_; }

  void persist(Archive& archive);

 private:
  /// In place of the latest evaluation's step: the next is due at once.
  static constexpr std::int64_t owed = -1;

  /// What policies are compared by: `best_by`, and then the return.
  using Merit = std::pair<double, double>;

  Merit merit_of(const PlayedEpisodes& played) const;
  std::optional<PlayedEpisodes> play(const Policy& policy, EvaluateOptions options,
                                     EvaluationControl control);
  EvaluateOptions options_for(std::int64_t episodes) const;

  AgentCore& agent_;
  const ExperienceSource& source_;
  BadEpisodeCount& bad_episodes_;
  std::optional<EvaluationSchedule> schedule_;
  Curriculum curriculum_;  // With evaluation's overrides.
  std::int64_t interval_;
  std::int64_t run_steps_;
  EnvironmentBatch* environment_ = nullptr;
  bool borrows_ = false;

  /// Whether an episode has shown that the environment has no time limit.
  bool endless_ = false;
  std::optional<Policy> best_;
  Merit best_merit_{};
  /// Whether that merit may not be comparable with a new one.
  bool stale_ = false;
  std::optional<double> latest_return_;
  /// Of the latest evaluation; 0 before the first.
  std::int64_t steps_ = 0;
};

}  // namespace tandem::detail
