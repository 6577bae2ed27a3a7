#pragma once

// Prioritised fictitious self-play (Vinyals et al., 2019), with one learner and no exploiters.

#include <cstdint>
#include <vector>

#include "agent/learners.hpp"
#include "rollout/games/game_table.hpp"

namespace tandem::detail {

/// Keeps past versions of the learners, deals them as opponents, and rates the learners by the
/// results. A version is a copy of every learner's policy.
class SelfPlay {
 public:
  /// It adds a controller to the lineup for each learner in each slot of the pool. The lineup
  /// starts with the learners, whom `home` seats.
  SelfPlay(const SelfPlayOptions& options, std::int64_t run_steps, const Learners& learners,
           Lineup& lineup, Seating home);

  /// Adds the learners to the pool if that is due. A full pool is thinned so that it spans the
  /// whole run, with more of the recent versions.
  void refresh();
  /// Who plays the game with that seed, of which that many copies are under way. A version is dealt
  /// several games in a row, so that few are in play at once and their batches are large.
  const Seating& deal(std::uint64_t seed, Index copies);
  /// How many of its first steps are played at random.
  Index opening(std::uint64_t seed) const;
  /// After a game. Among more than two teams, the learners' score is the mean of those against
  /// each team of past versions, so that equals still score a half.
  void add_game(const GameTable& table);
  void add_result(const Seating& seating, double score);

  /// Elo's, with 1200 for the first version.
  double rating() const { return rating_; }
  void log(Metrics& row) const;
  void persist(Archive& archive);

 private:
  struct Version {
    /// The learners' steps when it was added.
    std::int64_t steps = 0;
    double rating = 0;
    /// The learners' mean score in their recent games against it.
    double score = 0.5;
  };

  void fill(Index slot, const std::vector<Policy>& policies);
  Index most_redundant() const;
  Index pick(Random& random) const;
  Index controller_of(Index slot, Index learner) const {
    return first_controller_ + slot * learners_.size() + learner;
  }

  SelfPlayOptions options_;
  std::int64_t every_;
  const Learners& learners_;
  Lineup& lineup_;
  Seating home_;
  std::vector<Index> teams_;  // Those that have a learner.
  Index first_controller_;
  Seating dealt_;

  std::vector<Version> pool_;
  Index opponent_ = 0;
  Index games_left_ = 0;  // Before another is picked.
  double rating_ = 1200;
  /// The sum of p (1 - p) over the rated games since the newest version, where p was the expected
  /// score.
  double evidence_ = 0;
};

}  // namespace tandem::detail
