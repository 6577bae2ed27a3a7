// Compiled once for each instruction set. A *pair* is two bfloat16s, of neighbouring depths, in the
// bits of one float. A matrix of pairs moves through the tiles of product.hpp as floats do, at half
// the depth, and only the multiplication looks inside.

#include "math/bfloat16_kernels.hpp"
#include "math/kernels/product.hpp"

namespace tandem::detail {
namespace TANDEM_SET {

template <class P>
EIGEN_ALWAYS_INLINE P upper_half(P x) {
  return simd::both(x, simd::broadcast_bits<P>(0xFFFF0000));
}

struct PairStep {
  EIGEN_ALWAYS_INLINE static Widest multiply_add(Widest a, Widest b, Widest sum) {
#ifdef EIGEN_VECTORIZE_AVX512
    return builtin::dot_bfloat16_pairs(a, b, sum);
#else
    return simd::multiply_add(simd::shift_left<16>(a), simd::shift_left<16>(b),
                              simd::multiply_add(upper_half(a), upper_half(b), sum));
#endif
  }
};

/// Rounds to the nearest bfloat16, and a tie to the even one, which is left in the upper half. The
/// NaNs that arithmetic makes have a lower half of 0, and so stay NaNs.
template <class P>
EIGEN_ALWAYS_INLINE P rounded(P x) {
  return simd::add_bits(simd::add_bits(x, simd::broadcast_bits<P>(0x7FFF)),
                        simd::both(simd::shift_right<16>(x), simd::broadcast_bits<P>(1)));
}

template <class P>
EIGEN_ALWAYS_INLINE P paired(P first, P second) {
  return simd::either(simd::shift_right<16>(rounded(first)), upper_half(rounded(second)));
}

/// For `count` runs along the depth, `stride` apart. Writes [count, pairs].
TANDEM_DETAIL_FLATTEN inline void pair_along(const float* from, std::int64_t stride,
                                             std::int64_t count, std::int64_t depth, float* to) {
  for (; count > 0; --count, from += stride, to += (depth + 1) / 2) {
    sweep(depth / 2, [=]<class P>(P, std::int64_t i) {
      if constexpr (lanes<P> == 1) {
        to[i] = paired(from[2 * i], from[2 * i + 1]);
      } else {
        constexpr auto all = std::make_integer_sequence<int, lanes<P>>();
        const P first = simd::load<P>(from + 2 * i);
        const P second = simd::load<P>(from + 2 * i + lanes<P>);
        simd::store(to + i, paired(builtin::alternate_lanes<0>(first, second, all),
                                   builtin::alternate_lanes<1>(first, second, all)));
      }
    });
    if (depth % 2 != 0) to[depth / 2] = paired(from[depth - 1], 0.0F);
  }
}

/// For a run of `count` at each depth, `stride` apart. Writes [pairs, count].
TANDEM_DETAIL_FLATTEN inline void pair_across(const float* from, std::int64_t stride,
                                              std::int64_t count, std::int64_t depth, float* to) {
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
