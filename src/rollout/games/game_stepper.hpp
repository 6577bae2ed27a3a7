#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "rollout/games/game_table.hpp"
#include "rollout/parallel_steps.hpp"

namespace tandem::detail {

struct GameStepperOptions {
  bool evaluation = false;
  /// Null if the games' parameters never change.
  const CurriculumState* curriculum = nullptr;
  /// Steps the batches, if there are several.
  ThreadPool* threads = nullptr;
};

/// Plays copies of a game, for training and for matches alike. Each controller acts once a step,
/// for all the players that it has to move.
class GameStepper {
 public:
  GameStepper(const std::vector<GameBatch*>& batches, Lineup& lineup,
              const GameStepperOptions& options);
  GameStepper(const GameStepper&) = delete;
  GameStepper& operator=(const GameStepper&) = delete;
  ~GameStepper() = default;

  Index size() const { return std::ssize(tables_); }
  const GameTable& table(Index copy) const { return tables_[copy]; }
  bool idle(Index copy) const { return !turns_[copy].active; }

  /// The first `opening` steps are played at random, and no controller sees them.
  void start(Index copy, std::uint64_t seed, const Seating& seating, Index opening);
  /// Steps every game that is under way. Returns how many of the learners' actions it has answered.
  Index step();
  /// The games that have ended. The caller empties it.
  std::vector<GameEnd>& ended() { return ended_; }
  /// Ends a game where it is, and adds it to those.
  void cut_off(Index copy, std::optional<std::string> bad = {});
  void abandon();
  void persist(Archive& archive, StateLosses& losses);

 private:
  struct Move {
    GameTable* table;
    PlayerId player;
  };

  void gather_moves(GameTable& table);
  void act(Controller& controller, std::span<const Move> moves);
  void act_as_learner(AgentCore& learner, std::span<const Move> moves);
  void play(Index part);
  Index answer();
  /// After a reset or a step.
  void conclude(GameTable& table);
  /// Puts the player's name to the refusal of an observation.
  void find_faulty_observation() const;

  std::vector<GameBatch*> batches_;
  /// The first copy of each batch.
  std::vector<Index> firsts_;
  Lineup& lineup_;
  GameStepperOptions options_;
  std::optional<ParallelSteps> parallel_;
  std::vector<TurnData> turns_;
  std::vector<GameTable> tables_;
  std::vector<GameEnd> ended_;
  bool abandoned_ = false;

  // By controller.
  std::vector<std::vector<Move>> moves_;
  std::vector<std::vector<StepReport>> reports_;
  std::vector<ActRequest> requests_;
  std::vector<FrozenPolicy::Request> frozen_requests_;
  Matrix actions_;
  std::vector<float> unseen_;
};

}  // namespace tandem::detail
