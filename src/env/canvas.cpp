#include "tandem/env/canvas.hpp"

#include <algorithm>
#include <cmath>

#include "tandem/core/detail/limits.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem {

/// Colours the pixels whose centres lie between the corners and satisfy `covers`.
template <class Covers>
void Canvas::paint(Point corner, Point opposite, Rgb colour, const Covers& covers) {
  if (pixels_.empty()) detail::refuse("call the canvas's start() before drawing on it");
  if (std::isnan(corner.x + corner.y + opposite.x + opposite.y)) return;
  const auto span_of = [](double one, double other, Index size) {
    const auto edge = [&](double place) {
      return static_cast<Index>(std::ceil(std::clamp(place - 0.5, 0.0, static_cast<double>(size))));
    };
    return std::pair(edge(std::min(one, other)), edge(std::max(one, other)));
  };
  const auto [left, right] = span_of(corner.x, opposite.x, format_.width);
  const auto [top, bottom] = span_of(corner.y, opposite.y, format_.height);
  for (Index y = top; y < bottom; ++y) {
    for (Index x = left; x < right; ++x) {
      if (!covers(Point{static_cast<double>(x) + 0.5, static_cast<double>(y) + 0.5})) continue;
      std::uint8_t* const pixel = &pixels_[3 * (y * format_.width + x)];
      pixel[0] = colour.red;
      pixel[1] = colour.green;
      pixel[2] = colour.blue;
    }
  }
}

void Canvas::start(const Format& format) {
  if (std::min(format.width, format.height) < 1 ||
      std::max(format.width, format.height) > detail::limits::frame_side)
    detail::refuse("a frame is ", format.width, "x", format.height,
                   ", but each side must be from 1 to ", detail::limits::frame_side, " pixels");
  if (!std::isfinite(format.step_seconds) || format.step_seconds <= 0)
    detail::refuse("a frame's step_seconds is ", format.step_seconds, ", but must be above 0");
  format_ = format;
  pixels_.resize(3 * format.width * format.height);
  rectangle({}, {static_cast<double>(format.width), static_cast<double>(format.height)},
            format.background);
}

void Canvas::rectangle(Point corner, Point opposite, Rgb colour) {
  paint(corner, opposite, colour, [](Point /*pixel*/) { return true; });
}

void Canvas::line(Point from, Point to, double thickness, Rgb colour) {
  if (std::isnan(from.x + from.y + to.x + to.y)) return;
  const double radius = thickness / 2;
  const Point along{to.x - from.x, to.y - from.y};
  const double squared_length = std::max(along.x * along.x + along.y * along.y, 1e-12);
  const auto is_near = [&](Point pixel) {
    const Point offset{pixel.x - from.x, pixel.y - from.y};
    const double share =
        std::clamp((offset.x * along.x + offset.y * along.y) / squared_length, 0.0, 1.0);
    const Point away{offset.x - share * along.x, offset.y - share * along.y};
    return away.x * away.x + away.y * away.y <= radius * radius;
  };
  paint({std::min(from.x, to.x) - radius, std::min(from.y, to.y) - radius},
        {std::max(from.x, to.x) + radius, std::max(from.y, to.y) + radius}, colour, is_near);
}

}  // namespace tandem
