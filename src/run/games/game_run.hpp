#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "rollout/games/game_source.hpp"
#include "run/games/contest.hpp"

namespace tandem::detail {

/// What a run on a game has besides those on an environment: who plays, any self-play, and its own
/// way of evaluating.
class GameRun {
 public:
  /// What picks the best policy.
  enum class Selection : std::uint8_t {
    evaluation,
    rating,
    /// The learners meet each other, so that their return says nothing of their strength.
    latest
  };

  /// `request` has the run's seed, whether evaluation draws, and where warnings go.
  GameRun(const Learners& learners, const BatchFactory& factory, const TrainOptions& options,
          const BatchRequest& request);
  GameRun(const GameRun&) = delete;
  GameRun& operator=(const GameRun&) = delete;
  ~GameRun() = default;

  std::unique_ptr<ExperienceSource> source(const StepperOptions& options, ThreadPool& threads);
  /// `policies` has one for each learner.
  std::optional<PlayedEpisodes> play(const std::vector<Policy>& policies,
                                     const EvaluateOptions& options,
                                     const EvaluationControl& control);
  Selection selection() const { return selection_; }
  double rating() const { return self_play_ ? self_play_->rating() : 0; }
  void log(Metrics& row) const;
  void persist(Archive& archive);

 private:
  void prepare_evaluation(const BatchFactory& factory, const TrainOptions& options,
                          BatchRequest request);

  const Learners& learners_;
  std::vector<std::unique_ptr<GameBatch>> batches_;
  Lineup lineup_;
  Seating home_;
  /// A hash, since a checkpoint does not hold the fixed players' policies.
  std::uint64_t fixed_weights_ = 0;
  std::optional<SelfPlay> self_play_;
  std::unique_ptr<GameBatch> evaluation_games_;
  std::optional<Contest> contest_;
  Selection selection_ = Selection::evaluation;
};

/// Refuses the options that only a game has on an environment, and those that no game has on a
/// game.
void require_fitting_options(const BatchFactory& factory, const TrainOptions& options);
void require_fitting_learners(const BatchFactory& factory, const Learners& learners);

}  // namespace tandem::detail
