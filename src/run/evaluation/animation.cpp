#include "run/evaluation/animation.hpp"

#include <algorithm>
#include <cmath>

#include "io/files.hpp"

namespace tandem::detail {
namespace {

constexpr Index longest_side = 640;
constexpr Index most_frames = 500;
constexpr std::size_t most_animation_bytes = 4U << 20U;
constexpr double least_frame_seconds = 0.04;

}  // namespace

void Animation::add_step(EnvironmentBatch& batch, Index index, bool is_last) {
  const bool due = steps_++ % steps_a_frame_ == 0 || is_last;
  if (!due || frames_ == most_frames || (gif_ && gif_->size() > most_animation_bytes)) return;
  const Canvas::Format before = canvas_.format();
  if (!batch.draw_frame(index, canvas_) || canvas_.pixels().empty())
    refuse(
        "the environment draws no frames. In C++ it needs `void draw_frame(tandem::Canvas&)`, "
        "which calls start(), and in Gymnasium the render mode rgb_array");
  const Canvas::Format& format = canvas_.format();
  if (!gif_) {
    shrink_ = std::min((std::max(format.width, format.height) - 1) / longest_side + 1,
                       std::min(format.width, format.height));
    steps_a_frame_ = std::llround(std::clamp(least_frame_seconds / format.step_seconds, 1.0, 1e6));
    gif_.emplace(format.width / shrink_, format.height / shrink_);
  } else if (format.width != before.width || format.height != before.height) {
    refuse("the environment drew a frame of ", format.width, "x", format.height, " after one of ",
           before.width, "x", before.height, "; keep one size");
  }
  // The last frame stays a while, so that a viewer sees where the loop starts again.
  const double seconds =
      format.step_seconds * static_cast<double>(steps_a_frame_) + (is_last ? 1 : 0);
  gif_->add(shrunk(), static_cast<int>(std::lround(std::clamp(100 * seconds, 2.0, 6000.0))));
  ++frames_;
}

std::vector<std::uint8_t> Animation::shrunk() const {
  const Canvas::Format& format = canvas_.format();
  const Index width = format.width / shrink_;
  std::vector<std::uint8_t> pixels(3 * width * (format.height / shrink_));
  for (Index i = 0; i < std::ssize(pixels); ++i) {
    const Index corner = (i / 3 / width * format.width + i / 3 % width) * shrink_;
    Index sum = 0;
    for (Index y = 0; y < shrink_; ++y) {
      for (Index x = 0; x < shrink_; ++x)
        sum += canvas_.pixels()[3 * (corner + y * format.width + x) + i % 3];
    }
    pixels[i] = static_cast<std::uint8_t>(sum / (shrink_ * shrink_));
  }
  return pixels;
}

void Animation::save(const std::filesystem::path& path) const {
  if (gif_) replace_file(path, gif_->file());
}

}  // namespace tandem::detail
