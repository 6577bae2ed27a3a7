#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rollout/games/lineup.hpp"
#include "rollout/saved_copies.hpp"
#include "tandem/env/detail/game_batch.hpp"

namespace tandem::detail {

/// The names of a game's result among the numbers that it reports.
inline constexpr std::string_view score_number = "match_score";
inline constexpr std::string_view win_number = "win_rate";

/// How a game ended, from the side of its scored players.
struct GameEnd {
  Index copy = 0;
  double mean_return = 0;
  /// In steps of the game.
  std::int64_t length = 0;
  bool terminated = false;
  /// The least `score_against` of any other team. Unset unless the scored players are in one team
  /// and there is another.
  std::optional<double> score{};
  Metrics info{};
  /// Why it was cut off, if it gave a value that is not finite.
  std::optional<std::string> bad{};
};

/// One copy of a game, with who plays it and what each player is owed. A learner's action stays
/// open, and gathers rewards, until its player is asked again or the game ends.
struct GameTable {
  struct Seat {
    double total = 0;
    /// The rewards since its latest action, and what the next one is multiplied by.
    double pending = 0;
    double weight = 1;
    /// Whether it has a learner's action that has not been answered.
    bool awaiting = false;
    /// Whether it has moved since its team's round began. A round ends when a member moves again.
    bool moved_in_round = false;
    bool took_part = false;
    std::vector<float> memory{};  // A frozen policy's.
  };

  GameTable(GameBatch& games, Index index_in_batch, Index number);

  StreamId stream_of(PlayerId player) const { return -1 - (copy * std::ssize(seats) + player); }
  /// As much of the player's row as its controller takes.
  std::span<const float> observation(const Lineup& lineup, PlayerId player) const;

  /// As the movers act: starts a new round for each team of which a member moves again. Later
  /// rewards then count for less with those who have left.
  void count_round(const Lineup& lineup);
  /// After a step: credits its rewards, and adds a report for each action that is now answered to
  /// the list of its controller. `unseen` is a row of NaN, for a state that no one observed.
  void settle(const Lineup& lineup, std::span<const float> unseen,
              std::span<std::vector<StepReport>> reports);
  /// Once the game has ended: 1, 0.5 or 0, as `team` did better than `other`, as well or worse.
  double score_against(const Lineup& lineup, Index team, Index other) const;
  GameEnd summary(const Lineup& lineup) const;
  /// Ends the game where it is. Its open actions are dropped.
  void drop(const Lineup& lineup);
  /// A load drops the game if it cannot restore it.
  void persist(Archive& archive, const Lineup& lineup, const SavedCopy& saved, StateLosses& losses);

  GameBatch* batch;
  Index index;
  /// Its number among all the copies.
  Index copy;
  TurnData* turn = nullptr;
  Seating seating;
  std::vector<Seat> seats;
  /// For scripts, random players and the sampling of frozen policies.
  Random random;
  std::uint64_t seed = 0;
  /// Of the games that have started.
  std::uint64_t count = 0;
  std::int64_t length = 0;
  /// The first steps, which are played at random.
  std::int64_t opening = 0;

 private:
  std::optional<double> score(const Lineup& lineup) const;
  /// Over the players whom `counts` accepts: those who took part, or all if none did.
  template <class Counts>
  double mean_return(const Counts& counts) const;
  void persist_players(Archive& archive, const Lineup& lineup);
};

}  // namespace tandem::detail
