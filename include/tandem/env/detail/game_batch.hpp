#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tandem/env/detail/batch_of.hpp"
#include "tandem/env/game.hpp"

namespace tandem::detail {

inline constexpr std::string_view state_field = "state";
inline constexpr std::string_view random_player = "random";

/// Refuses a spec that cannot be played, and gives every player a team.
GameSpec checked(GameSpec spec);

/// What is behind one game's `GameTurn`.
struct TurnData {
  struct Player {
    Action action{};
    /// Its own observation, and then the game's state.
    std::vector<float> row{};
    std::vector<float> mask{};
    /// Whether it has an action in this step.
    bool moves = false;
    /// Whether it is in an episode: it has been asked, and has not left.
    bool playing = false;

    // What this step has said of it.
    double reward = 0;
    bool asked = false;
    bool leaves = false;
    bool truncated = false;
  };

  /// `game` has been checked, and outlives this.
  explicit TurnData(const GameSpec& game);

  /// Before a reset.
  void begin();
  /// After a reset or a step: whether that player's observation and mask are needed.
  bool sees(PlayerId player) const {
    const Player& one = players[player];
    return (one.asked && !over) || (one.truncated && one.playing && !one.leaves);
  }
  std::span<float> observation(PlayerId player) {
    return std::span(players[player].row).first(players[player].row.size() - state.size());
  }
  /// Once those are written. It refuses a step that cannot be played on from, and returns a message
  /// for a value that is not finite.
  std::optional<std::string> complete();
  /// Makes those who were asked the movers of the next step.
  void advance();
  /// Refuses an action that lies outside the player's space or mask. `whose` names its script.
  void require_legal(PlayerId player, std::string_view whose) const;
  /// Refuses the player's observation if it lies outside its space.
  void require_observation(PlayerId player) const;
  /// "player 'NAME'".
  std::string name_of(PlayerId player) const;

  const GameSpec* spec;
  std::vector<Player> players;
  std::vector<float> state;
  EpisodeInfo info;
  std::optional<PlayerId> winner;
  bool wants_state = false;
  /// Whether a game is under way. A batch steps only those.
  bool active = false;
  bool over = false;
};

/// Several copies of a game. It is an `EnvironmentBatch` so that it travels through the same
/// factories and registries, and has the same optional members. It refuses to step as one.
class GameBatch : public EnvironmentBatch {
 public:
  /// It has been checked.
  virtual const GameSpec& game() const = 0;
  /// These two also write what the turns' `sees` and `wants_state` ask for.
  virtual void start(Index index, std::uint64_t seed, TurnData& turn) = 0;
  virtual void play(std::span<TurnData> turns) = 0;
  /// Writes the player's action into the turn.
  virtual void run_script(Index /*index*/, std::string_view /*name*/, PlayerId /*player*/,
                          Random& /*random*/, TurnData& /*turn*/) {}

  /// The spaces that all players have. It refuses players whose spaces differ.
  EnvironmentSpec spec() const final;
  void reset(Index index, std::uint64_t seed, const StepBuffers& out) final;
  void step(ConstMatrixView actions, const StepBuffers& out) final;
};

/// Copies `values` of `space` into `row`. A refusal names the `function` that gave them.
void write_game_values(const TurnData& turn, PlayerId player, const char* function,
                       const Values& values, const Space* space, std::span<float> row);
/// What a game has, of the functions that its spec may call for.
struct GameMembers {
  bool mask;
  bool state;
  bool script;
};
void require_members(const GameSpec& spec, const GameMembers& members);

template <class Pointer>
class GamesOf final : public CopiesOf<Pointer, GameBatch> {
 public:
  explicit GamesOf(std::vector<Pointer> copies)
      : CopiesOf<Pointer, GameBatch>(std::move(copies)), spec_(checked(this->copy(0).spec())) {
    for (Index i = 1; i < this->size(); ++i) {
      if (checked(this->copy(i).spec()) != spec_) refuse("two copies of the game differ in spec()");
    }
    require_members(spec_, {has_mask, has_state, has_script});
  }

  const GameSpec& game() const override { return spec_; }

  void start(Index index, std::uint64_t seed, TurnData& turn) override {
    GameTurn view(turn);
    this->copy(index).reset(seed, view);
    look(this->copy(index), turn);
  }

  void play(std::span<TurnData> turns) override {
    for (Index i = 0; i < std::ssize(turns); ++i) {
      if (!turns[i].active) continue;
      GameTurn view(turns[i]);
      this->copy(i).step(view);
      if constexpr (Reports<Game>) this->copy(i).report_info(turns[i].info);
      look(this->copy(i), turns[i]);
    }
  }

  void run_script([[maybe_unused]] Index index, [[maybe_unused]] std::string_view name,
                  [[maybe_unused]] PlayerId player, [[maybe_unused]] Random& random,
                  [[maybe_unused]] TurnData& turn) override {
    if constexpr (has_script) {
      write_game_values(turn, player, "script()", this->copy(index).script(name, player, random),
                        &spec_.players[player].spaces.action, turn.players[player].action);
    }
  }

 private:
  using Game = typename CopiesOf<Pointer, GameBatch>::Copy;
  static constexpr bool has_mask = requires(Game& game, PlayerId player) {
    { game.mask(player) } -> std::convertible_to<Values>;
  };
  static constexpr bool has_state = requires(Game& game) {
    { game.state() } -> std::convertible_to<Values>;
  };
  static constexpr bool has_script =
      requires(Game& game, std::string_view name, PlayerId player, Random& random) {
        { game.script(name, player, random) } -> std::convertible_to<Values>;
      };

  void look(Game& game, TurnData& turn) const {
    [[maybe_unused]] bool seen = false;
    for (PlayerId player = 0; player < std::ssize(spec_.players); ++player) {
      if (!turn.sees(player)) continue;
      seen = true;
      const EnvironmentSpec& spaces = spec_.players[player].spaces;
      write_game_values(turn, player, "observe()", game.observe(player), &spaces.observation,
                        turn.observation(player));
      if constexpr (has_mask) {
        if (spaces.masked)
          write_game_values(turn, player, "mask()", game.mask(player), nullptr,
                            turn.players[player].mask);
      }
    }
    if constexpr (has_state) {
      if (seen && turn.wants_state)
        write_game_values(turn, GameTurn::nobody, "state()", game.state(), &spec_.state,
                          turn.state);
    }
  }

  GameSpec spec_;
};

}  // namespace tandem::detail
