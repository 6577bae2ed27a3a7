#pragma once

// Moving an image's numbers about, for convolutions and pooling. Its channels are last, so what a
// window covers of one line is a run of neighbouring floats.

#include "math/kernels/packet.hpp"
#include "math/layer_kernels.hpp"

namespace tandem::detail::TANDEM_SET {

TANDEM_DETAIL_FLATTEN inline void widen(const std::uint8_t* bytes, std::int64_t count,
                                        const Rescaling& rescaling, float* out) {
  sweep(count, [=, by = rescaling]<class P>(P, std::int64_t i) {
    const P value =
        simd::subtract(simd::divide(simd::load_bytes<P>(bytes + i), simd::broadcast<P>(by.divisor)),
                       simd::broadcast<P>(by.shift));
    simd::store(out + i, simd::min(simd::max(value, simd::broadcast<P>(by.low)),
                                   simd::broadcast<P>(by.high)));
  });
}

/// The part of a window that lies on the image, along one axis.
struct Overlap {
  Overlap(const Window::Axis& axis, std::int64_t output)
      : origin(output * axis.stride - axis.before),
        first(origin < 0 ? -origin : 0),
        end(origin + axis.kernel > axis.input ? axis.input - origin : axis.kernel) {}

  /// The input at the window's place 0.
  std::int64_t origin;
  /// Places in the window. With much padding, `end` may be below `first`.
  std::int64_t first;
  std::int64_t end;
};

/// Calls `body(index, down, across)` for `count` output pixels from `first` on.
template <class Body>
EIGEN_ALWAYS_INLINE void each_window(const Window& window, std::int64_t first, std::int64_t count,
                                     const Body& body) {
  std::int64_t x = first % window.across.output;
  for (std::int64_t index = 0, y = first / window.across.output; index < count; ++y, x = 0) {
    const Overlap down(window.down, y);
    for (; x < window.across.output && index < count; ++x)
      body(index++, down, Overlap(window.across, x));
  }
}

/// Calls `body(in_image, in_patch, length)` for each line of a window that lies on the image.
template <class Body>
EIGEN_ALWAYS_INLINE void each_line(const Window& window, const Overlap& down, const Overlap& across,
                                   const Body& body) {
  const std::int64_t length = (across.end - across.first) * window.channels;
  for (std::int64_t y = down.first; y < down.end; ++y) {
    body(((down.origin + y) * window.across.input + across.origin + across.first) * window.channels,
         (y * window.across.kernel + across.first) * window.channels, length);
  }
}

/// For `pixels` neighbouring windows that lie wholly on the image, so that all their lines are runs
/// of one length. A run's last packet overlaps the one before it.
template <class P>
EIGEN_ALWAYS_INLINE void unfold_inside(const Window& window, const float* corner,
                                       std::int64_t pixels, float* patch, std::int64_t stride) {
  const std::int64_t length = window.across.kernel * window.channels;
  if constexpr (lanes<P> > 1) {
    if (length < lanes<P>)
      return unfold_inside<typename Narrower<P>::Type>(window, corner, pixels, patch, stride);
  }
  const std::int64_t last = length - lanes<P>;
  for (; pixels > 0; --pixels, corner += window.across.stride * window.channels, patch += stride) {
    const float* from = corner;
    for (float* to = patch; to != patch + window.down.kernel * length; to += length) {
      for (std::int64_t i = 0; i < last; i += lanes<P>)
        simd::store(to + i, simd::load<P>(from + i));
      simd::store(to + last, simd::load<P>(from + last));
      from += window.across.input * window.channels;
    }
  }
}

TANDEM_DETAIL_FLATTEN inline void unfold(const Window& given, const float* image,
                                         std::int64_t first, const Block& patches) {
  const Window window = given;
  const Window::Axis& axis = window.across;
  // The first window of a line that reaches past the image's end.
  const std::int64_t beyond = (axis.input + axis.before - axis.kernel) / axis.stride + 1;
  std::int64_t x = first % axis.output;
  std::int64_t y = first / axis.output;
  for (std::int64_t row = 0, count = 0; row < patches.rows; row += count, x += count) {
    if (x == axis.output) {
      x = 0;
      ++y;
    }
    const Overlap down(window.down, y);
    const Overlap across(axis, x);
    float* const patch = patches.data + row * patches.stride;
    if (down.end - down.first == window.down.kernel && across.end - across.first == axis.kernel) {
      count = beyond - x < patches.rows - row ? beyond - x : patches.rows - row;
      unfold_inside<Widest>(window,
                            image + (down.origin * axis.input + across.origin) * window.channels,
                            count, patch, patches.stride);
      continue;
    }
    count = 1;
    sweep_short(patches.columns, [&](auto zero, std::int64_t i) { simd::store(patch + i, zero); });
    each_line(window, down, across, [&](std::int64_t from, std::int64_t to, std::int64_t length) {
      sweep_short(length, [&]<class P>(P, std::int64_t i) {
        simd::store(patch + to + i, simd::load<P>(image + from + i));
      });
    });
  }
}

TANDEM_DETAIL_FLATTEN inline void fold(const Window& given, float* image, std::int64_t first,
                                       const Block& from) {
  const Window window = given;
  const Block patches = from;
  each_window(window, first, patches.rows,
              [&](std::int64_t row, const Overlap& down, const Overlap& across) {
                const float* const patch = patches.data + row * patches.stride;
                each_line(window, down, across,
                          [&](std::int64_t to, std::int64_t at, std::int64_t length) {
                            sweep_short(length, [&]<class P>(P, std::int64_t i) {
                              add_to(image + to + i, simd::load<P>(patch + at + i));
                            });
                          });
              });
}

/// One window of a pool.
struct PoolWindow {
  const PoolStep& step;
  Overlap down;
  Overlap across;

  /// Calls `body` with where each pixel that counts starts in the image.
  template <class Body>
  EIGEN_ALWAYS_INLINE void each_pixel(const Body& body) const {
    for (std::int64_t y = down.origin + down.first; y < down.origin + down.end; ++y) {
      for (std::int64_t x = across.origin + across.first; x < across.origin + across.end; ++x) {
        const std::int64_t pixel = y * step.window->across.input + x;
        if (step.present == nullptr || step.present[pixel] != 0)
          body(pixel * step.window->channels);
      }
    }
  }
  /// What an average divides by.
  EIGEN_ALWAYS_INLINE float count() const {
    if (step.present == nullptr)
      return static_cast<float>(step.window->down.kernel * step.window->across.kernel);
    float total = 0;
    each_pixel([&](std::int64_t) { ++total; });
    return total;
  }
  template <class P>
  EIGEN_ALWAYS_INLINE P greatest(std::int64_t channel) const {
    P best = simd::broadcast<P>(-builtin::infinity);
    each_pixel(
        [&](std::int64_t at) { best = simd::max(simd::load<P>(step.input + at + channel), best); });
    return best;
  }
};

template <class Body>
EIGEN_ALWAYS_INLINE void each_pool_window(const PoolStep& step, const Body& body) {
  const Window& window = *step.window;
  each_window(window, 0, window.down.output * window.across.output,
              [&](std::int64_t pixel, const Overlap& down, const Overlap& across) {
                const PoolWindow one{step, down, across};
                const float count = one.count();
                sweep_short(window.channels, [&](auto zero, std::int64_t channel) {
                  body(one, count, zero, channel, pixel * window.channels + channel);
                });
              });
}

TANDEM_DETAIL_FLATTEN inline void pool(const PoolStep& step, float* out) {
  each_pool_window(step, [&]<class P>(const PoolWindow& window, float count, P result,
                                      std::int64_t channel, std::int64_t place) {
    if (count > 0 && step.average) {
      window.each_pixel([&](std::int64_t at) {
        result = simd::add(result, simd::load<P>(step.input + at + channel));
      });
      result = simd::divide(result, simd::broadcast<P>(count));
    } else if (count > 0) {
      result = window.greatest<P>(channel);
    }
    simd::store(out + place, result);
  });
}

TANDEM_DETAIL_FLATTEN inline void pool_backward(const PoolStep& step, const float* above,
                                                float* below) {
  each_pool_window(step, [&]<class P>(const PoolWindow& window, float count, P zero,
                                      std::int64_t channel, std::int64_t place) {
    if (count == 0) return;
    P left = simd::load<P>(above + place);
    if (step.average) {
      const P share = simd::divide(left, simd::broadcast<P>(count));
      window.each_pixel([&](std::int64_t at) { add_to(below + at + channel, share); });
      return;
    }
    const P best = window.greatest<P>(channel);
    window.each_pixel([&](std::int64_t at) {
      const P short_by = simd::subtract(best, simd::load<P>(step.input + at + channel));
      add_to(below + at + channel, where_positive(short_by, zero, left));
      left = where_positive(short_by, left, zero);
    });
  });
}

}  // namespace tandem::detail::TANDEM_SET
