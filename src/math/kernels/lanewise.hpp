#pragma once

// The widest packet with arithmetic operators, so that a long formula reads as one. Also the
// special functions of the distributions, each a minimax polynomial whose error is stated in exact
// arithmetic. Rounding adds a few units in the last place.

#include "math/kernels/packet.hpp"

namespace tandem::detail::TANDEM_SET {

struct Wide {
  EIGEN_ALWAYS_INLINE Wide(Widest all) : packet(all) {}
  EIGEN_ALWAYS_INLINE Wide(float value) : packet(simd::broadcast<Widest>(value)) {}
  EIGEN_ALWAYS_INLINE static Wide at(const float* from) { return simd::load<Widest>(from); }
  EIGEN_ALWAYS_INLINE void store(float* to) const { simd::store(to, packet); }

  Widest packet;
};

EIGEN_ALWAYS_INLINE Wide operator+(Wide a, Wide b) { return simd::add(a.packet, b.packet); }
EIGEN_ALWAYS_INLINE Wide operator-(Wide a, Wide b) { return simd::subtract(a.packet, b.packet); }
EIGEN_ALWAYS_INLINE Wide operator*(Wide a, Wide b) { return simd::multiply(a.packet, b.packet); }
EIGEN_ALWAYS_INLINE Wide operator/(Wide a, Wide b) { return simd::divide(a.packet, b.packet); }
EIGEN_ALWAYS_INLINE Wide operator-(Wide x) { return 0.0F - x; }
EIGEN_ALWAYS_INLINE Wide exp(Wide x) { return simd::exp(x.packet); }
EIGEN_ALWAYS_INLINE Wide log(Wide x) { return simd::log(x.packet); }
EIGEN_ALWAYS_INLINE Wide sqrt(Wide x) { return simd::sqrt(x.packet); }
EIGEN_ALWAYS_INLINE Wide tanh(Wide x) { return simd::tanh(x.packet); }
EIGEN_ALWAYS_INLINE Wide abs(Wide x) { return simd::abs(x.packet); }
/// A NaN in `a` passes through.
EIGEN_ALWAYS_INLINE Wide greater_of(Wide a, Wide b) { return simd::max(a.packet, b.packet); }
EIGEN_ALWAYS_INLINE Wide if_positive(Wide test, Wide chosen, Wide other) {
  return where_positive(test.packet, chosen.packet, other.packet);
}
EIGEN_ALWAYS_INLINE void add_at(float* place, Wide value) { add_to(place, value.packet); }

/// The constant term comes first.
template <class... Rest>
EIGEN_ALWAYS_INLINE Wide series(Wide x, float constant, Rest... rest) {
  return polynomial(x.packet, constant, rest...);
}

/// log(1 + e) for e within [0, 1], to a relative error of 4e-8.
EIGEN_ALWAYS_INLINE Wide log_one_plus(Wide e) {
  return e * series(e, 0.999999975F, -0.499995526F, 0.333203435F, -0.248529453F, 0.191451147F,
                    -0.137466185F, 0.0792106966F, -0.0301109381F, 0.00538405516F);
}

/// log(1 + exp(x)), and its derivative.
struct Softplus {
  EIGEN_ALWAYS_INLINE explicit Softplus(Wide x) : Softplus(x, exp(-abs(x))) {}
  EIGEN_ALWAYS_INLINE Softplus(Wide x, Wide small)
      : tail(log_one_plus(small)),
        value(greater_of(x, 0.0F) + tail),
        slope(if_positive(x, 1.0F, small) / (1.0F + small)) {}

  /// Its value at -|x|.
  Wide tail;
  Wide value;
  Wide slope;
};

// What the gamma function's relatives have beyond their first terms, at z = 1 / r >= 1. Those first
// terms cancel in a Beta, and so are never computed.

/// log(gamma(z)) - (z - 1/2) log(z) + z - log(2 pi) / 2, to within 2e-8.
EIGEN_ALWAYS_INLINE Wide log_gamma_rest(Wide r) {
  return r * series(r, 0.0833322501F, 2.11588358e-05F, -0.00291223693F, 0.000366443304F,
                    0.000412550056F, -0.000158715881F);
}
/// log(z) - digamma(z), to within 1e-7 / z.
EIGEN_ALWAYS_INLINE Wide digamma_rest(Wide r) {
  return r * series(r, 0.5F, 0.0833269211F, 0.000129957316F, -0.00919662866F, 0.00250413532F,
                    0.00101094733F, -0.000559766202F);
}
/// z trigamma(z) - 1, to within 6e-7 / z.
EIGEN_ALWAYS_INLINE Wide trigamma_rest(Wide r) {
  return r * series(r, 0.5F, 0.166626605F, 0.000843684767F, -0.0391921208F, 0.0179952906F,
                    0.000484304197F, -0.00182429086F);
}

}  // namespace tandem::detail::TANDEM_SET
