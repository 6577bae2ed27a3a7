#pragma once

// Checking and normalising observations, which every step of every stream goes through.

#include "math/kernels/packet.hpp"
#include "math/layer_kernels.hpp"

namespace tandem::detail::TANDEM_SET {

/// Calls `body(i)` over 0 to `count` - 1, mostly in loops of a fixed length, which any compiler
/// vectorises at -O2.
template <class Body>
EIGEN_ALWAYS_INLINE void in_fixed_runs(std::int64_t count, const Body& body) {
  constexpr std::int64_t run = 4 * std::int64_t{lanes<Widest>};
  std::int64_t first = 0;
  for (; first + run <= count; first += run) {
    for (std::int64_t i = 0; i < run; ++i) body(first + i);
  }
  for (; first < count; ++first) body(first);
}

/// Whether `mask(zero, i)` has a bit set anywhere. The last packet overlaps the one before it.
template <class P = Widest, class Mask>
EIGEN_ALWAYS_INLINE bool any_of(std::int64_t count, const Mask& mask) {
  if constexpr (lanes<P> > 1) {
    if (count < lanes<P>) return any_of<typename Narrower<P>::Type>(count, mask);
  } else if (count == 0) {
    return false;
  }
  const P zero = simd::broadcast<P>(0.0F);
  P found = mask(zero, count - lanes<P>);
  for (std::int64_t i = 0; i < count - lanes<P>; i += lanes<P>)
    found = simd::either(found, mask(zero, i));
  return simd::any(found);
}

/// By their bits, so that it raises no floating-point exception.
TANDEM_DETAIL_FLATTEN inline bool all_finite(const float* values, std::int64_t count) {
  return !any_of(count, [=]<class P>(P, std::int64_t i) {
    const P exponent = simd::broadcast<P>(builtin::infinity);
    return simd::equal(simd::both(simd::load<P>(values + i), exponent), exponent);
  });
}

TANDEM_DETAIL_FLATTEN inline bool any_outside(const float* values, std::int64_t count,
                                              const float* lows, const float* highs) {
  return any_of(count, [=]<class P>(P, std::int64_t i) {
    const P value = simd::load<P>(values + i);
    return simd::either(simd::less(value, simd::load<P>(lows + i)),
                        simd::less(simd::load<P>(highs + i), value));
  });
}

inline bool narrow(const float* __restrict values, std::int64_t count,
                   std::uint8_t* __restrict bytes) {
  // Adding it leaves a small whole number in the last bits.
  constexpr float shift = 0x1p23F;
  std::uint32_t wrong = 0;
  in_fixed_runs(count, [&](std::int64_t i) {
    const float shifted = values[i] + shift;
    const std::uint32_t whole =
        builtin::bit_cast<std::uint32_t>(shifted) ^ builtin::bit_cast<std::uint32_t>(shift);
    // Subtracting one infinity from another would raise a floating-point exception.
    const std::uint32_t lost = builtin::bit_cast<std::uint32_t>(shifted - shift) ^
                               builtin::bit_cast<std::uint32_t>(values[i]);
    wrong |= (whole >> 8U) | (lost << 1U);
    bytes[i] = static_cast<std::uint8_t>(whole);
  });
  return wrong == 0;
}

TANDEM_DETAIL_FLATTEN inline void standardize(const Block& block, const float* means,
                                              const float* scales, float limit) {
  for (std::int64_t row = 0; row < block.rows; ++row) {
    float* const x = block.data + row * block.stride;
    sweep_short(block.columns, [&]<class P>(P, std::int64_t i) {
      const P value = simd::multiply(simd::subtract(simd::load<P>(x + i), simd::load<P>(means + i)),
                                     simd::load<P>(scales + i));
      simd::store(x + i, simd::min(simd::max(value, simd::broadcast<P>(-limit)),
                                   simd::broadcast<P>(limit)));
    });
  }
}

inline void add_deviations(const float* __restrict values, std::int64_t count,
                           const double* __restrict centres, double* __restrict sums,
                           double* __restrict squares) {
  in_fixed_runs(count, [&](std::int64_t i) {
    const double deviation = values[i] - centres[i];
    sums[i] += deviation;
    squares[i] += deviation * deviation;
  });
}

}  // namespace tandem::detail::TANDEM_SET
