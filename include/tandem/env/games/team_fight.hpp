#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/env/canvas.hpp"
#include "tandem/env/game.hpp"

namespace tandem {

/// TeamFight-v0. The teams "red" and "blue" have three units each, which all move at once on a
/// square of side 10. A unit waits (0), walks forward, back, left or right (1 to 4), or shoots one
/// of the three enemies (5 to 7) if that is within a range of 3. A unit falls after six hits.
///
/// Every reward is a whole team's: 1/18 for each hit that it lands, and 1 if it is the last one
/// standing. If both fall together, or after 60 steps, nobody wins. The script "nearest" walks up
/// to the nearest enemy and shoots it.
class TeamFight {
 public:
  static constexpr Index team_size = 3;
  static constexpr Index unit_count = 2 * team_size;
  static constexpr Index action_count = 5 + team_size;
  /// Four numbers each for the unit itself with the time, its two allies and the three enemies.
  /// Blue sees the field mirrored, so one policy can play both sides.
  using Observation = std::array<float, 4 * unit_count>;
  /// Each unit's place and health, and the time.
  using State = std::array<float, 3 * unit_count + 1>;

  static GameSpec spec();
  void reset(std::uint64_t seed, GameTurn& turn);
  void step(GameTurn& turn);
  Observation observe(PlayerId player) const;
  std::array<bool, action_count> mask(PlayerId player) const;
  State state() const;
  int script(std::string_view name, PlayerId player, Random& random) const;

  void draw_frame(Canvas& canvas) const;
  std::vector<std::byte> save_state() const;
  void load_state(std::span<const std::byte> state);

 private:
  struct Unit {
    float x = 0;
    float y = 0;
    std::int32_t health = 0;
  };

  float distance(PlayerId one, PlayerId other) const;
  bool stands(Index team) const;

  /// Red's come first.
  std::array<Unit, unit_count> units_{};
  std::int32_t steps_ = 0;
};

}  // namespace tandem
