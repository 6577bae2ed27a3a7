#pragma once

// The vector operations that the kernels use. A *packet* `P` is a vector register of floats, or one
// float. Only this file names Eigen's internal functions, which change between its releases.
//
// The headers in this folder are compiled once for each instruction set, into a namespace named
// after the set, and the build renames Eigen's namespace too. So the linker can never swap one
// set's copy of an inline function for another's.

#include <Eigen/Core>
#include <cstdint>

#include "platform/builtins.hpp"

namespace tandem::detail::TANDEM_SET::simd {

using Widest = Eigen::internal::packet_traits<float>::type;

template <class P>
using Half = typename Eigen::internal::unpacket_traits<P>::half;

template <class P>
inline constexpr int lanes = Eigen::internal::unpacket_traits<P>::size;

/// `Size` packets of `Size` lanes, in its array `packet`.
template <class P, int Size>
using Square = Eigen::internal::PacketBlock<P, Size>;

// Memory need not be aligned.
template <class P>
EIGEN_ALWAYS_INLINE P load(const float* from) {
  return Eigen::internal::ploadu<P>(from);
}
template <class P>
EIGEN_ALWAYS_INLINE void store(float* to, P x) {
  Eigen::internal::pstoreu(to, x);
}
template <class P>
EIGEN_ALWAYS_INLINE P broadcast(float value) {
  return Eigen::internal::pset1<P>(value);
}

/// A byte for each lane.
template <class P>
EIGEN_ALWAYS_INLINE P load_bytes(const std::uint8_t* from) {
#ifdef EIGEN_VECTORIZE_AVX512
  if constexpr (lanes<P> == 16)
    return _mm512_cvtepi32_ps(
        _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
#endif
#ifdef EIGEN_VECTORIZE_AVX2
  if constexpr (lanes<P> == 8)
    return _mm256_cvtepi32_ps(
        _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
#endif
  float wide[lanes<P>];
  for (int i = 0; i < lanes<P>; ++i) wide[i] = from[i];
  return load<P>(wide);
}

// Lane by lane.
template <class P>
EIGEN_ALWAYS_INLINE P zero_like(P x) {
  return Eigen::internal::pzero(x);
}
template <class P>
EIGEN_ALWAYS_INLINE P add(P a, P b) {
  return Eigen::internal::padd(a, b);
}
template <class P>
EIGEN_ALWAYS_INLINE P subtract(P a, P b) {
  return Eigen::internal::psub(a, b);
}
template <class P>
EIGEN_ALWAYS_INLINE P multiply(P a, P b) {
  return Eigen::internal::pmul(a, b);
}
template <class P>
EIGEN_ALWAYS_INLINE P divide(P a, P b) {
  return Eigen::internal::pdiv(a, b);
}
template <class P>
EIGEN_ALWAYS_INLINE P min(P a, P b) {
  return Eigen::internal::pmin(a, b);
}
template <class P>
EIGEN_ALWAYS_INLINE P max(P a, P b) {
  return Eigen::internal::pmax(a, b);
}
/// a * b + c, fused where the instruction set can. A float rounds as a packet's lane does, because
/// the number of threads decides which values are left over after the last whole packet.
template <class P>
EIGEN_ALWAYS_INLINE P multiply_add(P a, P b, P c) {
#ifndef EIGEN_VECTORIZE_SSE
  // Outside x86, Eigen may fuse a packet's multiply-add and not a float's.
  if constexpr (lanes<P> == 1)
    return Eigen::internal::pfirst(
        Eigen::internal::pmadd(broadcast<Widest>(a), broadcast<Widest>(b), broadcast<Widest>(c)));
#endif
  return Eigen::internal::pmadd(a, b, c);
}
template <class P>
EIGEN_ALWAYS_INLINE P abs(P x) {
  return Eigen::internal::pabs(x);
}
template <class P>
EIGEN_ALWAYS_INLINE P sqrt(P x) {
  return Eigen::internal::psqrt(x);
}
template <class P>
EIGEN_ALWAYS_INLINE P exp(P x) {
  return Eigen::internal::pexp(x);
}
template <class P>
EIGEN_ALWAYS_INLINE P log(P x) {
  return Eigen::internal::plog(x);
}
template <class P>
EIGEN_ALWAYS_INLINE P tanh(P x) {
  return Eigen::internal::ptanh(x);
}
/// A mask for `select`.
template <class P>
EIGEN_ALWAYS_INLINE P less(P a, P b) {
  return Eigen::internal::pcmp_lt(a, b);
}
template <class P>
EIGEN_ALWAYS_INLINE P equal(P a, P b) {
  return Eigen::internal::pcmp_eq(a, b);
}
/// The bits that are set in both, and in either.
template <class P>
EIGEN_ALWAYS_INLINE P both(P a, P b) {
  return Eigen::internal::pand(a, b);
}
template <class P>
EIGEN_ALWAYS_INLINE P either(P a, P b) {
  return Eigen::internal::por(a, b);
}
template <class P>
EIGEN_ALWAYS_INLINE P select(P mask, P chosen, P other) {
  return Eigen::internal::pselect(mask, chosen, other);
}

// Each lane's bits, as an unsigned integer.
template <class P>
EIGEN_ALWAYS_INLINE P broadcast_bits(std::uint32_t bits) {
  return broadcast<P>(builtin::bit_cast<float>(bits));
}
template <class P>
EIGEN_ALWAYS_INLINE auto as_integers(P x) {
  return Eigen::internal::preinterpret<
      typename Eigen::internal::unpacket_traits<P>::integer_packet>(x);
}
template <int Count, class P>
EIGEN_ALWAYS_INLINE P shift_left(P x) {
  if constexpr (lanes<P> == 1) {
    return builtin::bit_cast<float>(builtin::bit_cast<std::uint32_t>(x) << Count);
  } else {
    return Eigen::internal::preinterpret<P>(
        Eigen::internal::plogical_shift_left<Count>(as_integers(x)));
  }
}
template <int Count, class P>
EIGEN_ALWAYS_INLINE P shift_right(P x) {
  if constexpr (lanes<P> == 1) {
    return builtin::bit_cast<float>(builtin::bit_cast<std::uint32_t>(x) >> Count);
  } else {
    return Eigen::internal::preinterpret<P>(
        Eigen::internal::plogical_shift_right<Count>(as_integers(x)));
  }
}
template <class P>
EIGEN_ALWAYS_INLINE P add_bits(P a, P b) {
  if constexpr (lanes<P> == 1) {
    return builtin::bit_cast<float>(builtin::bit_cast<std::uint32_t>(a) +
                                    builtin::bit_cast<std::uint32_t>(b));
  } else {
    return Eigen::internal::preinterpret<P>(Eigen::internal::padd(as_integers(a), as_integers(b)));
  }
}

// Across lanes.
template <class P>
EIGEN_ALWAYS_INLINE float sum(P x) {
  return Eigen::internal::predux(x);
}
/// Of a mask.
template <class P>
EIGEN_ALWAYS_INLINE bool any(P mask) {
  if constexpr (lanes<P> == 1) {
    return builtin::bit_cast<std::uint32_t>(mask) != 0;
  } else {
    return Eigen::internal::predux_any(mask);
  }
}
template <class P>
EIGEN_ALWAYS_INLINE float first(P x) {
  return Eigen::internal::pfirst(x);
}
template <class P, int Size>
EIGEN_ALWAYS_INLINE void transpose(Square<P, Size>& square) {
  Eigen::internal::ptranspose(square);
}

}  // namespace tandem::detail::TANDEM_SET::simd
