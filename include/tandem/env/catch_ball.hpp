#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "tandem/env/canvas.hpp"
#include "tandem/env/detail/state_bytes.hpp"
#include "tandem/env/environment.hpp"

namespace tandem {

/// Catch-v0, a test of vision. A ball falls down one of nine columns, and the action moves a paddle
/// along the bottom left (0), not at all (1) or right (2). A catch pays 1. Chance earns 1/9.
class CatchBall {
 public:
  static constexpr Index side = 36;
  using Observation = std::array<std::uint8_t, side * side>;

  static EnvironmentSpec spec() {
    return {.observation = Image({1, side, side}), .action = Discrete(3)};
  }

  Observation reset(std::uint64_t seed) {
    ball_column_ = Random(seed).below(cells);
    ball_row_ = 0;
    paddle_ = cells / 2;
    return picture();
  }

  Step<Observation> step(const Action& action) {
    paddle_ = std::clamp<Index>(paddle_ + action.index() - 1, 0, cells - 1);
    ball_row_ = (std::min)(ball_row_ + 1, cells - 1);
    const bool landed = ball_row_ == cells - 1;
    return {.observation = picture(),
            .reward = landed && paddle_ == ball_column_ ? 1.0 : 0.0,
            .terminated = landed};
  }

  void draw_frame(Canvas& canvas) const;

  std::vector<std::byte> save_state() const {
    return detail::pack_state(ball_column_, ball_row_, paddle_);
  }

  void load_state(std::span<const std::byte> state) {
    detail::unpack_state(state, ball_column_, ball_row_, paddle_);
    for (Index* place : {&ball_column_, &ball_row_, &paddle_})
      *place = std::clamp<Index>(*place, 0, cells - 1);
  }

 private:
  static constexpr Index cells = 9;
  static constexpr Index cell = side / cells;

  Observation picture() const {
    Observation pixels{};
    const auto paint = [&](Index row, Index column) {
      for (Index y = row * cell; y < (row + 1) * cell; ++y)
        std::fill_n(&pixels[y * side + column * cell], cell, 255);
    };
    paint(ball_row_, ball_column_);
    paint(cells - 1, paddle_);
    return pixels;
  }

  Index ball_column_ = 0;
  Index ball_row_ = 0;
  Index paddle_ = 0;
};

}  // namespace tandem
