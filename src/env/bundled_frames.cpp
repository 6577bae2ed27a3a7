// How the bundled tasks draw themselves.

#include <cmath>

#include "tandem/env/acrobot.hpp"
#include "tandem/env/cartpole.hpp"
#include "tandem/env/catch_ball.hpp"
#include "tandem/env/mountain_car.hpp"
#include "tandem/env/pendulum.hpp"

namespace tandem {
namespace {

constexpr Canvas::Rgb scenery_grey{190, 195, 205};
constexpr Canvas::Rgb body_blue{50, 115, 210};
constexpr Canvas::Rgb accent_orange{225, 100, 40};

/// Draws a rod at that angle, clockwise from upright, and returns its far end.
Canvas::Point draw_rod(Canvas& canvas, Canvas::Point pivot, double angle, double length) {
  const Canvas::Point end{pivot.x + length * std::sin(angle), pivot.y - length * std::cos(angle)};
  canvas.line(pivot, end, 10, accent_orange);
  canvas.disc(pivot, 7, body_blue);
  return end;
}

}  // namespace

void CartPole::draw_frame(Canvas& canvas) const {
  canvas.start({.width = 480, .height = 200, .step_seconds = 0.02});
  const double x = 240 + 90 * state()[0];
  canvas.line({24, 160}, {456, 160}, 3, scenery_grey);
  canvas.rectangle({x - 25, 148}, {x + 25, 172}, body_blue);
  draw_rod(canvas, {x, 150}, state()[2], 90);
}

void Pendulum::draw_frame(Canvas& canvas) const {
  canvas.start({.width = 240, .height = 240, .step_seconds = 0.05});
  draw_rod(canvas, {120, 120}, -state()[0], 100);
}

void Acrobot::draw_frame(Canvas& canvas) const {
  canvas.start({.width = 260, .height = 260, .step_seconds = 1.0 / 15});
  canvas.line({0, 70}, {260, 70}, 2, scenery_grey);
  const Canvas::Point elbow = draw_rod(canvas, {130, 130}, -state()[0], -60);
  draw_rod(canvas, elbow, -state()[0] - state()[1], -60);
}

void detail::Valley::draw_frame(Canvas& canvas) const {
  canvas.start({.width = 460, .height = 240, .step_seconds = 1.0 / 30});
  const auto ground = [](double x, double above) {
    return Canvas::Point{305 + 250 * x, 130 - 95 * std::sin(3 * x) - above};
  };
  for (int i = -24; i < 12; ++i)
    canvas.line(ground(i / 20.0, 0), ground((i + 1) / 20.0, 0), 3, scenery_grey);
  canvas.line(ground(0.5, 0), ground(0.5, 28), 3, accent_orange);
  canvas.disc(ground(state()[0], 11), 10, body_blue);
}

void CatchBall::draw_frame(Canvas& canvas) const {
  constexpr Index pixels = 24;
  canvas.start({.width = cells * pixels, .height = cells * pixels, .step_seconds = 0.25});
  const auto centre = [](Index row, Index column) {
    return Canvas::Point{pixels * (static_cast<double>(column) + 0.5),
                         pixels * (static_cast<double>(row) + 0.5)};
  };
  canvas.disc(centre(cells - 1, paddle_), 12, body_blue);
  canvas.disc(centre(ball_row_, ball_column_), 7, accent_orange);
}

}  // namespace tandem
