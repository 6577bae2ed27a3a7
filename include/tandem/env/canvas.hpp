#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tandem/core/matrix.hpp"

namespace tandem {

/// One frame of an animation. An environment draws its current state on it:
///
///     void draw_frame(tandem::Canvas& canvas) const {
///       canvas.start({.width = 200, .height = 50, .step_seconds = 0.05});
///       canvas.disc({100 + 40 * position_, 25}, 8, {220, 60, 40});
///     }
///
/// Places are in pixels from the top left corner. What lies outside the frame is left out.
class Canvas {
 public:
  struct Rgb {
    std::uint8_t red = 0;
    std::uint8_t green = 0;
    std::uint8_t blue = 0;
  };
  struct Point {
    double x = 0;
    double y = 0;
  };
  struct Format {
    Index width = 0;
    Index height = 0;
    /// How long one step of the environment lasts on the screen.
    double step_seconds = 1.0 / 25;
    Rgb background{255, 255, 255};
  };

  Canvas() = default;
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;
  ~Canvas() = default;

  /// Call it first, with the same size for every frame of an episode.
  void start(const Format& format);

  void rectangle(Point corner, Point opposite, Rgb colour);
  /// With round ends.
  void line(Point from, Point to, double thickness, Rgb colour);
  void disc(Point centre, double radius, Rgb colour) { line(centre, centre, 2 * radius, colour); }

  /// For a wrapper whose step is that many of the steps that were drawn.
  void stretch_step(double factor) { format_.step_seconds *= factor; }
  const Format& format() const { return format_; }
  /// For a renderer of your own: [height, width, 3] bytes of red, green and blue, top row first.
  std::span<std::uint8_t> pixels() { return pixels_; }
  std::span<const std::uint8_t> pixels() const { return pixels_; }

 private:
  template <class Covers>
  void paint(Point corner, Point opposite, Rgb colour, const Covers& covers);

  Format format_{};
  std::vector<std::uint8_t> pixels_;
};

}  // namespace tandem
