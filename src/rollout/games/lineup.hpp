#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/agent_core.hpp"
#include "rollout/frozen_policy.hpp"
#include "rollout/games/player_choices.hpp"

namespace tandem::detail {

/// Something that chooses actions: a learner, a frozen policy, a script, or else chance.
struct Controller {
  /// A learner's name, a script's name or a policy's path.
  std::string name{};
  AgentCore* learner = nullptr;
  std::unique_ptr<FrozenPolicy> policy{};
  double temperature = 0;
  bool scripted = false;
  /// Whether a game's return and result are told from the side of its players.
  bool scored = false;

  /// Null for a script and for chance, which can play any player.
  const EnvironmentSpec* spaces() const;
};

/// For each player of one game, the index of its controller in a `Lineup`.
using Seating = std::vector<Index>;

/// The controllers that may play in some games.
class Lineup {
 public:
  /// `game` has been checked.
  explicit Lineup(GameSpec game);

  const GameSpec& game() const { return game_; }
  Index team_count() const { return team_count_; }
  /// Teams are numbered in the order of their first players.
  Index team_of(PlayerId player) const { return teams_[player]; }
  /// The teams that have a scored player, in order.
  std::vector<Index> scored_teams(const Seating& seating) const;

  Index size() const { return std::ssize(controllers_); }
  Controller& operator[](Index index) { return controllers_[index]; }
  const Controller& operator[](Index index) const { return controllers_[index]; }
  Index add(Controller controller);
  /// Loads any policy that it names. Messages call the choice `key`.
  Index add(const PlayerChoice& fixed, std::string_view key);

  /// One controller for every player.
  Seating all(Index controller) const { return Seating(game_.players.size(), controller); }
  /// Seats the controllers `learners`, which go by their names, and adds the fixed players.
  Seating seat(const std::vector<Index>& learners, const PlayerChoices& choices,
               bool share_policies);
  /// For each team that `home` has a scored player in, that team from `home` and the others from
  /// `rival`. It leaves out those for which the controllers have the wrong spaces.
  std::vector<Seating> alternate(const Seating& home, const Seating& rival) const;

  /// Why the controller cannot play that player; empty if it can.
  std::string misfit(Index controller, PlayerId player) const;
  void require_fit(const Seating& seating) const;
  bool needs_state(const Seating& seating) const;

 private:
  std::string misfit(const Seating& seating) const;
  Index find_learner(const std::vector<Index>& learners, PlayerId player,
                     const std::string& usual_name) const;

  GameSpec game_;
  std::vector<Index> teams_;
  Index team_count_ = 0;
  std::vector<Controller> controllers_;
};

}  // namespace tandem::detail
