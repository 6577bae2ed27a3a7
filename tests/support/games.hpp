#pragma once

#include <algorithm>
#include <functional>

#include "support/testing.hpp"
#include "tandem/env/games/connect_four.hpp"
#include "tandem/env/games/team_fight.hpp"

namespace tandem::test {

/// Each player observes its own number and the time.
inline EnvironmentSpec clock_spaces() { return {Box({2}), Discrete(2)}; }

/// A game that does what its acts say, whatever the players do. The first act is the reset.
struct Play {
  using Act = std::function<void(GameTurn&)>;

  GameSpec cast;
  std::vector<Act> acts;
  std::size_t time = 0;

  /// The players are "a", "b" and so on, in those teams.
  static Play of(const std::vector<std::string>& teams, std::vector<Act> acts) {
    Play made{{}, std::move(acts)};
    for (const std::string& team : teams)
      made.cast.players.push_back(
          {std::string(1, static_cast<char>('a' + made.cast.players.size())), clock_spaces(),
           team});
    return made;
  }

  GameSpec spec() const { return cast; }
  void reset(std::uint64_t /*seed*/, GameTurn& turn) { acts.at(time = 0)(turn); }
  void step(GameTurn& turn) { acts.at(++time)(turn); }
  std::array<Index, 2> observe(PlayerId player) const { return {player, static_cast<Index>(time)}; }
};

inline Play::Act asking(const std::vector<PlayerId>& players, const Play::Act& also = {}) {
  return [=](GameTurn& turn) {
    for (const PlayerId player : players) turn.ask(player);
    if (also) also(turn);
  };
}

/// One action of a `Play`, as its learner got it.
struct Lesson {
  float player = 0;
  float time = 0;
  float reward = 0;
  /// Discounted by 0.5 a step, with a value of 0 for every state.
  float total = 0;
  /// The time of the next observation, or -1 after a termination.
  float next_time = 0;

  bool operator==(const Lesson&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Lesson& one) {
    return out << detail::text("{", one.player, ", ", one.time, ", ", one.reward, ", ", one.total,
                               ", ", one.next_time, "}");
  }
};
using Lessons = std::vector<Lesson>;

struct PupilOptions : PolicyGradientOptions {
  std::int64_t steps = 1;
  Lessons* lessons = nullptr;
};

/// Writes down its rollouts, by player and then by time, and learns nothing.
template <Backend B>
class Pupil : public PolicyGradientAlgorithm<B> {
 public:
  using Options = PupilOptions;

  Pupil(const NetworkFactory<B>& networks, const Options& options)
      : PolicyGradientAlgorithm<B>(networks, options), lessons_(*options.lessons) {}
  static RolloutPlan plan(const Options& options) { return {.rollout_steps = options.steps}; }

  void update(const RolloutBatch& rollout, const Update& /*update*/) {
    gae(rollout, 1);
    const ConstMatrixView seen = rollout.input.observations;
    for (const RolloutSegment& segment : rollout.segments) {
      for (Index row = segment.first_row; row < segment.first_row + segment.steps; ++row)
        lessons_.push_back({seen(row, 0), seen(row, 1), rollout.rewards[row], rollout.returns[row],
                            rollout.discounts[row] == 0 ? -1 : seen(row + 1, 1)});
    }
    std::ranges::sort(lessons_, {},
                      [](const Lesson& one) { return std::pair(one.player, one.time); });
  }

 private:
  Lessons& lessons_;
};

/// It writes into `lessons` once it has that many steps.
inline Agent pupil(std::int64_t steps, Lessons& lessons) {
  PupilOptions options;
  options.gamma = 0.5;
  options.network.hidden = {2};
  options.steps = steps;
  options.lessons = &lessons;
  return AgentOf<Pupil>(clock_spaces(), options);
}

}  // namespace tandem::test
