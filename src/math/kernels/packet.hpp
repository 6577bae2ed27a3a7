#pragma once

// Loops, sums and activations over packets, which every kernel is built from.

#include <cstdint>
#include <type_traits>
#include <utility>

#include "math/kernels/simd.hpp"
#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail::TANDEM_SET {

using simd::lanes;
using simd::Widest;

template <class P>
struct Narrower {
  using Type = std::conditional_t<(lanes<P> > 4), simd::Half<P>, float>;
};

/// Calls `body` with 0 to Count - 1 as constants, so that arrays indexed by them stay in registers.
template <int Count, class Body>
EIGEN_ALWAYS_INLINE void unroll(const Body& body) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (body(std::integral_constant<int, I>{}), ...);
  }(std::make_integer_sequence<int, Count>{});
}

/// Calls `body(zero, i)` over 0 to `size` - 1: with a packet while one fits, then with floats.
template <class Body>
EIGEN_ALWAYS_INLINE void sweep(std::int64_t size, const Body& body) {
  std::int64_t i = 0;
  for (; i + lanes<Widest> <= size; i += lanes<Widest>) body(simd::broadcast<Widest>(0.0F), i);
  for (; i < size; ++i) body(0.0F, i);
}

/// A sweep for short runs, which goes down through the narrower packets before it takes floats.
template <class P = Widest, class Body>
EIGEN_ALWAYS_INLINE void sweep_short(std::int64_t size, const Body& body, std::int64_t i = 0) {
  for (; i + lanes<P> <= size; i += lanes<P>) body(simd::broadcast<P>(0.0F), i);
  if constexpr (lanes<P> > 1) {
    if (i < size) sweep_short<typename Narrower<P>::Type>(size, body, i);
  }
}

template <class P>
EIGEN_ALWAYS_INLINE void add_to(float* place, P value) {
  simd::store(place, simd::add(simd::load<P>(place), value));
}

/// The sum of `term(zero, i)` over a sweep.
template <class Term>
EIGEN_ALWAYS_INLINE float sum(std::int64_t size, const Term& term) {
  Widest wide = simd::broadcast<Widest>(0.0F);
  float rest = 0;
  sweep(size, [&]<class P>(P zero, std::int64_t i) {
    if constexpr (lanes<P> > 1) {
      wide = simd::add(wide, term(zero, i));
    } else {
      rest += term(zero, i);
    }
  });
  return simd::sum(wide) + rest;
}

/// Adds a packet's halves until four lanes are left.
template <class P>
EIGEN_ALWAYS_INLINE auto four_lanes(P x) {
  if constexpr (lanes<P> <= 4) {
    return x;
  } else {
    struct Halves {
      simd::Half<P> low, high;
    };
    const auto halves = builtin::bit_cast<Halves>(x);
    return four_lanes(simd::add(halves.low, halves.high));
  }
}

/// The sum of each packet's lanes. Four at a time share their last steps, and one alone adds in the
/// same order.
template <int Count>
EIGEN_ALWAYS_INLINE void sum_lanes(const Widest (&packets)[Count], float* totals) {
  using Four = decltype(four_lanes(packets[0]));
  constexpr int fours = lanes<Four> == 4 ? Count / 4 : 0;
  unroll<(Count + 3) / 4>([&](auto group) {
    constexpr int first = 4 * group;
    if constexpr (group < fours) {
      simd::Square<Four, 4> square;
      unroll<4>([&](auto i) { square.packet[i] = four_lanes(packets[first + i]); });
      simd::transpose(square);
      simd::store(totals + first, simd::add(simd::add(square.packet[0], square.packet[1]),
                                            simd::add(square.packet[2], square.packet[3])));
    } else {
      constexpr int end = first + 4 < Count ? first + 4 : Count;
      for (int i = first; i < end; ++i) {
        float lane[4] = {};
        simd::store(lane, four_lanes(packets[i]));
        totals[i] = (lane[0] + lane[1]) + (lane[2] + lane[3]);
      }
    }
  });
}

/// The square root of a finite `x` of at least 0. AVX-512's own instruction is several times slower
/// than an estimate and a step of Newton's method, which come within two units in the last place.
EIGEN_ALWAYS_INLINE Widest root_of(Widest x) {
#ifdef EIGEN_VECTORIZE_AVX512
  const Widest inverse = _mm512_rsqrt14_ps(simd::max(x, simd::broadcast<Widest>(1.2e-38F)));
  const Widest estimate = simd::multiply(x, inverse);
  return simd::multiply_add(_mm512_fnmadd_ps(estimate, estimate, x),
                            simd::multiply(inverse, simd::broadcast<Widest>(0.5F)), estimate);
#else
  return simd::sqrt(x);
#endif
}

/// `chosen` where `test` is above 0, else `other`.
template <class P>
EIGEN_ALWAYS_INLINE P where_positive(P test, P chosen, P other) {
  if constexpr (lanes<P> == 1) {
    return test > 0 ? chosen : other;
#ifdef EIGEN_VECTORIZE_AVX512
  } else if constexpr (lanes<P> == 16) {
    // Eigen would turn the mask into a packet and back.
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(test, simd::zero_like(test), _CMP_GT_OQ), other,
                                chosen);
#endif
  } else {
    return simd::select(simd::less(simd::zero_like(test), test), chosen, other);
  }
}

/// Evaluates a packet function on a float too, with the same rounding as in any lane.
template <class P, class Function>
EIGEN_ALWAYS_INLINE P in_lanes(P x, const Function& function) {
  if constexpr (lanes<P> == 1) {
    return simd::first(function(simd::broadcast<Widest>(x)));
  } else {
    return function(x);
  }
}

/// The constant term comes first.
template <class P, class... Rest>
EIGEN_ALWAYS_INLINE P polynomial(P x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return simd::broadcast<P>(constant);
  } else {
    return simd::multiply_add(polynomial(x, rest...), x, simd::broadcast<P>(constant));
  }
}

/// exp(x) - 1 for x of at most 0, to within 1e-7. A NaN passes through.
EIGEN_ALWAYS_INLINE Widest exp_minus_one(Widest x) {
  const auto all = [](float value) { return simd::broadcast<Widest>(value); };
  // Adding it rounds to a whole number n, and leaves the exponent of 2^n in the last bits.
  const Widest shift = all(0x1.8p23F + 127);
  const Widest bounded = simd::max(x, all(-20));
  const Widest shifted = simd::multiply_add(bounded, all(1.44269504F), shift);
  const Widest rest =
      simd::multiply_add(simd::subtract(shifted, shift), all(-0.693147181F), bounded);
  const Widest power = simd::shift_left<23>(shifted);
  const Widest slope = polynomial(rest, 1.0F, 0.500000006F, 0.16666543F, 0.0416662822F,
                                  0.0083665773F, 0.00139464391F);
  return simd::multiply_add(simd::multiply(power, rest), slope, simd::subtract(power, all(1)));
}

/// 1 / (1 + exp(-x)), which keeps its relative precision far below 0.
EIGEN_ALWAYS_INLINE Widest sigmoid(Widest x) {
  const Widest one = simd::broadcast<Widest>(1.0F);
  return simd::divide(one, simd::add(one, simd::exp(simd::subtract(simd::zero_like(x), x))));
}

/// The standard normal distribution at a point.
struct Normal {
  /// By formula 7.1.26 of Abramowitz and Stegun, whose error is below 1e-7.
  EIGEN_ALWAYS_INLINE explicit Normal(Widest x) {
    const auto all = [](float value) { return simd::broadcast<Widest>(value); };
    const Widest bell = simd::exp(simd::multiply(simd::multiply(x, all(-0.5F)), x));
    const Widest t =
        simd::divide(all(1), simd::multiply_add(simd::abs(x), all(0.231641888F), all(1)));
    Widest tail = simd::multiply_add(t, all(0.5307027145F), all(-0.7265760135F));
    tail = simd::multiply_add(t, tail, all(0.7107068705F));
    tail = simd::multiply_add(t, tail, all(-0.142248368F));
    tail = simd::multiply_add(t, tail, all(0.127414796F));
    tail = simd::multiply(simd::multiply(t, tail), bell);
    density = simd::multiply(bell, all(0.398942280F));
    below = where_positive(x, simd::subtract(all(1), tail), tail);
  }

  Widest density;
  Widest below;
};

template <Activation Kind, class P>
EIGEN_ALWAYS_INLINE P activated(P x) {
  if constexpr (Kind == Activation::relu) {
    // With the operands this way round a NaN passes through, where it will be noticed.
    return simd::max(x, simd::zero_like(x));
  } else if constexpr (Kind == Activation::tanh) {
    return in_lanes(x, [](auto wide) { return simd::tanh(wide); });
  } else if constexpr (Kind == Activation::silu) {
    return simd::multiply(x, in_lanes(x, [](Widest wide) { return sigmoid(wide); }));
  } else if constexpr (Kind == Activation::gelu) {
    return simd::multiply(x, in_lanes(x, [](Widest wide) { return Normal(wide).below; }));
  } else {
    // Below 0 it is above x, and from there on it is 0.
    return simd::max(x, in_lanes(simd::min(x, simd::zero_like(x)),
                                 [](Widest wide) { return exp_minus_one(wide); }));
  }
}

/// `gradient` times the activation's derivative. `at` is what the activation gave, or for SiLU and
/// GELU what it was given.
template <Activation Kind, class P>
EIGEN_ALWAYS_INLINE P times_derivative(P gradient, P at) {
  if constexpr (Kind == Activation::relu) {
    return where_positive(at, gradient, simd::zero_like(at));
  } else if constexpr (Kind == Activation::tanh) {
    return simd::multiply(gradient,
                          simd::subtract(simd::broadcast<P>(1.0F), simd::multiply(at, at)));
  } else if constexpr (Kind == Activation::silu) {
    const P gate = in_lanes(at, [](Widest wide) { return sigmoid(wide); });
    const P slope = simd::multiply(gate, simd::subtract(simd::broadcast<P>(1.0F), gate));
    return simd::multiply(gradient, simd::multiply_add(at, slope, gate));
  } else if constexpr (Kind == Activation::gelu) {
    return simd::multiply(gradient, in_lanes(at, [](Widest wide) {
                            const Normal normal(wide);
                            return simd::multiply_add(wide, normal.density, normal.below);
                          }));
  } else {
    return where_positive(at, gradient, simd::multiply_add(gradient, at, gradient));
  }
}

}  // namespace tandem::detail::TANDEM_SET
