#include "env/games/game_checker.hpp"

#include <bit>

#include "env/observation_watch.hpp"
#include "tandem/env/detail/random_action.hpp"

namespace tandem::detail {
namespace {

class GameChecker {
 public:
  GameChecker(const BatchFactory& factory, const CheckOptions& options)
      : batch_(make_games(factory, {.size = 2})),
        options_(options),
        turns_(2, TurnData(batch_->game())),
        rewarded_(batch_->game().players.size()) {
    for (const PlayerSpec& player : batch_->game().players)
      watches_.emplace_back(player.spaces.observation);
  }

  /// Plays a game in the first copy, and returns a hash of it. An empty `script` plays at random.
  /// With `company`, the second copy plays other games between its steps.
  std::uint64_t play(std::uint64_t seed, std::string_view script, bool company) {
    Random random(seed);
    Random others(seed + 1);
    turns_[1].active = false;
    std::uint64_t hash = start(0, seed);
    for (std::int64_t steps = 1; turns_[0].active; ++steps) {
      if (steps > options_.episode_limit)
        refuse("a game did not end within ", options_.episode_limit,
               " steps; call truncate() at a time limit");
      if (company && !turns_[1].active) start(1, others.bits());
      choose(0, script, random);
      choose(1, {}, others);
      batch_->play(turns_);
      if (turns_[1].active) look(turns_[1]);
      hash = derive_seed(hash, look(turns_[0]));
    }
    return hash;
  }

  const GameSpec& game() const { return batch_->game(); }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all;
    for (PlayerId player = 0; player < std::ssize(watches_); ++player) {
      const std::string name = turns_[0].name_of(player);
      if (!watches_[player].has_seen()) {
        all.push_back(name + " was never asked to move");
        continue;
      }
      for (const std::string& warning : watches_[player].warnings())
        all.push_back(text(name, ": ", warning));
      if (!rewarded_[player]) all.push_back(name + " never got a reward");
    }
    return all;
  }

 private:
  std::uint64_t start(Index copy, std::uint64_t seed) {
    turns_[copy].begin();
    turns_[copy].wants_state = game().state.size() > 0;
    batch_->start(copy, seed, turns_[copy]);
    return look(turns_[copy]);
  }

  void choose(Index copy, std::string_view script, Random& random) {
    TurnData& turn = turns_[copy];
    for (PlayerId player = 0; turn.active && player < std::ssize(turn.players); ++player) {
      TurnData::Player& said = turn.players[player];
      if (!said.moves) continue;
      if (script.empty()) {
        random_action(said.action.space(), said.mask, random, said.action.data());
      } else {
        batch_->run_script(copy, script, player, random, turn);
        turn.require_legal(player, script);
      }
    }
  }

  std::uint64_t look(TurnData& turn) {
    if (const std::optional<std::string> bad = turn.complete()) refuse(*bad);
    std::uint64_t hash = 0;
    const auto mix = [&](float value) {
      hash = derive_seed(hash, std::bit_cast<std::uint32_t>(value));
    };
    for (PlayerId player = 0; player < std::ssize(turn.players); ++player) {
      const TurnData::Player& said = turn.players[player];
      mix(static_cast<float>(said.reward));
      if (said.reward != 0) rewarded_[player] = true;
      if (!turn.sees(player)) continue;
      turn.require_observation(player);
      watches_[player].add(turn.observation(player));
      std::ranges::for_each(turn.observation(player), mix);
      std::ranges::for_each(said.mask, mix);
    }
    turn.advance();
    return hash;
  }

  std::unique_ptr<GameBatch> batch_;
  CheckOptions options_;
  std::vector<TurnData> turns_;
  std::vector<ObservationWatch> watches_;
  std::vector<bool> rewarded_;
};

}  // namespace

void check_games(const BatchFactory& factory, const CheckOptions& options, CheckReport& report) {
  GameChecker checker(factory, options);
  for (std::int64_t i = 0; i < options.episodes; ++i) {
    const std::uint64_t seed = derive_seed(options.seed, i);
    const std::uint64_t course = checker.play(seed, {}, /*company=*/false);
    if (checker.play(seed, {}, /*company=*/false) != course)
      refuse("one seed and the same actions gave two different games; reset() must clear all ",
             "state, and the game draw its randomness from the seed");
    if (checker.play(seed, {}, /*company=*/true) != course)
      refuse("two games from the factory share their state, so stepping one changes the other; ",
             "give each its own simulator and its own random numbers");
  }
  for (const std::string& script : checker.game().scripts)
    checker.play(derive_seed(options.seed, 0), script, /*company=*/false);
  report.warnings = checker.warnings();
}

}  // namespace tandem::detail
