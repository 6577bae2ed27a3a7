// Compiled once for each instruction set. A *pair* is two bfloat16s, of neighbouring depths, in the
// bits of one float. A matrix of pairs moves through the tiles of product.hpp as floats do, at half
// the depth, and only the multiplication looks inside.

#include "math/bfloat16_kernels.hpp"
#include "math/kernels/product.hpp"

namespace tandem::detail {
namespace TANDEM_SET {

/// A packet's bits.
using Words = std::uint32_t __attribute__((vector_size(sizeof(Widest))));
inline constexpr std::uint32_t upper_half = 0xFFFF0000;

struct PairStep {
  EIGEN_ALWAYS_INLINE static Widest multiply_add(Widest a, Widest b, Widest sum) {
#ifdef EIGEN_VECTORIZE_AVX512
    return _mm512_dpbf16_ps(sum, __builtin_bit_cast(__m512bh, a), __builtin_bit_cast(__m512bh, b));
#else
    const auto upper = [](Widest x) {
      return __builtin_bit_cast(Widest, __builtin_bit_cast(Words, x) & upper_half);
    };
    const auto lower = [](Widest x) {
      return __builtin_bit_cast(Widest, __builtin_bit_cast(Words, x) << 16U);
    };
    return simd::multiply_add(lower(a), lower(b), simd::multiply_add(upper(a), upper(b), sum));
#endif
  }
};

/// Rounds to the nearest bfloat16, and a tie to the even one, which is left in the upper half. The
/// NaNs that arithmetic makes have a lower half of 0, and so stay NaNs.
template <class Bits>
EIGEN_ALWAYS_INLINE Bits rounded(Bits bits) {
  return bits + 0x7FFFU + ((bits >> 16U) & 1U);
}

template <class P>
EIGEN_ALWAYS_INLINE P paired(P first, P second) {
  using Bits = std::conditional_t<lanes<P> == 1, std::uint32_t, Words>;
  return __builtin_bit_cast(P, (rounded(__builtin_bit_cast(Bits, first)) >> 16U) |
                                   (rounded(__builtin_bit_cast(Bits, second)) & upper_half));
}

/// Of two packets in a row: the even lanes, or with an `Odd` of 1 the others.
template <int Odd, int... Lane>
EIGEN_ALWAYS_INLINE Widest alternate(const float* from,
                                     std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(simd::load<Widest>(from), simd::load<Widest>(from + lanes<Widest>),
                                 (2 * Lane + Odd)...);
}

/// For `count` runs along the depth, `stride` apart. Writes [count, pairs].
[[gnu::flatten]] inline void pair_along(const float* from, std::int64_t stride, std::int64_t count,
                                        std::int64_t depth, float* to) {
  for (; count > 0; --count, from += stride, to += (depth + 1) / 2) {
    sweep(depth / 2, [=]<class P>(P, std::int64_t i) {
      if constexpr (lanes<P> == 1) {
        to[i] = paired(from[2 * i], from[2 * i + 1]);
      } else {
        constexpr auto all = std::make_integer_sequence<int, lanes<P>>();
        simd::store(to + i,
                    paired(alternate<0>(from + 2 * i, all), alternate<1>(from + 2 * i, all)));
      }
    });
    if (depth % 2 != 0) to[depth / 2] = paired(from[depth - 1], 0.0F);
  }
}

/// For a run of `count` at each depth, `stride` apart. Writes [pairs, count].
[[gnu::flatten]] inline void pair_across(const float* from, std::int64_t stride, std::int64_t count,
                                         std::int64_t depth, float* to) {
  for (; depth > 0; depth -= 2, from += 2 * stride, to += count) {
    sweep(count, [=]<class P>(P zero, std::int64_t i) {
      simd::store(to + i, paired(simd::load<P>(from + i),
                                 depth > 1 ? simd::load<P>(from + stride + i) : zero));
    });
  }
}

inline void multiply_pairs(const Product& given, float* pairs) {
  Product p = given;
  p.depth = (given.depth + 1) / 2;
  float* const a = pairs + (p.columns * p.depth + 15) / 16 * 16;
  p.a = a;
  p.b = pairs;
  if (given.a_depth_stride == 1) {
    pair_along(given.a, given.a_row_stride, p.rows, given.depth, a);
    p.a_row_stride = p.depth;
  } else {
    pair_across(given.a, given.a_depth_stride, p.rows, given.depth, a);
    p.a_depth_stride = p.rows;
  }
  (p.b_transposed ? pair_along : pair_across)(given.b, given.b_stride, p.columns, given.depth,
                                              pairs);
  p.b_stride = p.b_transposed ? p.depth : p.columns;
  for (std::int64_t column = 0; column < p.columns;) column = next_panel<PairStep>(p, column);
}

}  // namespace TANDEM_SET

extern const Bfloat16Kernels TANDEM_TABLE;
constinit const Bfloat16Kernels TANDEM_TABLE = {.multiply = TANDEM_SET::multiply_pairs};

}  // namespace tandem::detail
