#pragma once

// What the kernels take from the compiler. They cannot call the standard library's inline
// functions, because the linker could give one instruction set's copy of those to every caller.
// These are static for the same reason, since MSVC's debug builds inline nothing.

#include <cmath>
#include <cstdint>
#include <utility>

#include "tandem/platform/detail/compiler.hpp"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

namespace tandem::detail::builtin {

/// GCC, Clang and MSVC all have this builtin.
template <class To, class From>
TANDEM_DETAIL_ALWAYS_INLINE static constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

inline constexpr float infinity = bit_cast<float>(std::uint32_t{0x7F800000});

TANDEM_DETAIL_ALWAYS_INLINE static float sqrt(float x) { return ::sqrtf(x); }

/// Makes the compiler forget what it knows of the value, where it can be made to.
TANDEM_DETAIL_ALWAYS_INLINE static void hide_value([[maybe_unused]] std::int64_t& value) {
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__aarch64__))
  asm("" : "+r"(value));
#endif
}

#if defined(__AVX512BF16__) || (defined(_MSC_VER) && defined(__AVX512F__))
/// AVX-512's sum + a . b, where each lane of `a` and `b` holds two bfloat16s.
TANDEM_DETAIL_ALWAYS_INLINE static __m512 dot_bfloat16_pairs(__m512 a, __m512 b, __m512 sum) {
#ifdef __clang__  // Clang 16 runs out of memory over the intrinsic.
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  return _mm512_dpbf16_ps(sum, bit_cast<__m512bh>(a), bit_cast<__m512bh>(b));
#endif
}
#endif

/// Of two vectors of floats in a row: the even lanes, or with an `Odd` of 1 the others.
template <int Odd, class Vector, int... Lane>
TANDEM_DETAIL_ALWAYS_INLINE static Vector alternate_lanes(
    Vector first, Vector second, std::integer_sequence<int, Lane...> /*lanes*/) {
#ifdef __GNUC__
  return __builtin_shufflevector(first, second, (2 * Lane + Odd)...);
#else
  constexpr int size = sizeof...(Lane);
  struct Floats {
    float lanes[size];
  };
  const Floats both[2] = {bit_cast<Floats>(first), bit_cast<Floats>(second)};
  return bit_cast<Vector>(
      Floats{{both[(2 * Lane + Odd) / size].lanes[(2 * Lane + Odd) % size]...}});
#endif
}

}  // namespace tandem::detail::builtin
