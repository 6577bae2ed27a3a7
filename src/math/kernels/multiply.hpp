#pragma once

// Picks a product's kernel. The first and last layers of a network are often too thin for tiles.

#include "math/kernels/product.hpp"

namespace tandem::detail::TANDEM_SET {

/// One column of C as dot products, from `row` on while `Rows` rows remain.
template <int Rows>
TANDEM_DETAIL_FLATTEN std::int64_t dots(const Product& p, std::int64_t row, std::int64_t column) {
  const std::int64_t depth = p.depth;
  const std::int64_t whole = depth - depth % lanes<Widest>;
  const std::int64_t stride = p.a_row_stride;
  const float* const b = p.b + column * p.b_stride;
  const float bias = p.bias != nullptr ? p.bias[column] : 0.0F;
  for (; row + Rows <= p.rows; row += Rows) {
    const float* const a = p.a + row * stride;
    Widest sums[Rows];
    unroll<Rows>([&](auto r) { sums[r] = simd::broadcast<Widest>(0.0F); });
    for (std::int64_t k = 0; k < whole; k += lanes<Widest>) {
      const Widest weights = simd::load<Widest>(b + k);
      unroll<Rows>([&](auto r) {
        sums[r] = simd::multiply_add(simd::load<Widest>(a + r * stride + k), weights, sums[r]);
      });
    }
    float totals[Rows];
    sum_lanes<Rows>(sums, totals);
    unroll<Rows>([&](auto r) {
      float total = totals[r] + bias;
      for (std::int64_t k = whole; k < depth; ++k) total += a[r * stride + k] * b[k];
      p.c[(row + r) * p.c_stride + column] = total;
    });
  }
  return row;
}

/// With so little depth, writing C takes longer than the arithmetic. So it goes along the rows, as
/// the processor's prefetching expects. Its sums are in a tile's order. `last_step(sum, at)` gives
/// what is stored at that offset of C.
template <int Depth, class LastStep>
TANDEM_DETAIL_FLATTEN TANDEM_DETAIL_NEVER_INLINE void shallow_rows(const Product& given,
                                                                   const LastStep& last_step) {
  const Product p = given;
  const std::int64_t last = p.columns - lanes<Widest>;
  for (std::int64_t row = 0; row < p.rows; ++row) {
    Widest down[Depth];
    unroll<Depth>([&](auto k) {
      down[k] = simd::broadcast<Widest>(p.a[row * p.a_row_stride + k * p.a_depth_stride]);
    });
    const auto compute = [&](std::int64_t column) {
      Widest sum =
          p.bias != nullptr ? simd::load<Widest>(p.bias + column) : simd::broadcast<Widest>(0.0F);
      unroll<Depth>([&](auto k) {
        sum = simd::multiply_add(down[k], simd::load<Widest>(p.b + k * p.b_stride + column), sum);
      });
      const std::int64_t at = row * p.c_stride + column;
      simd::store(p.c + at, last_step(sum, at));
    };
    std::int64_t column = 0;
    for (; column + std::int64_t{3} * lanes<Widest> <= last;
         column += std::int64_t{4} * lanes<Widest>)
      unroll<4>([&](auto v) { compute(column + v * lanes<Widest>); });
    for (; column < p.columns; column += lanes<Widest>) compute(column < last ? column : last);
  }
}

template <int Depth>
void shallow(const Product& p) {
  if (p.activation != Activation::relu) {
    shallow_rows<Depth>(p, [](Widest sum, std::int64_t) { return sum; });
    finish(p, 0, p.rows, p.columns);
  } else if (p.outputs == nullptr) {
    shallow_rows<Depth>(p,
                        [](Widest sum, std::int64_t) { return activated<Activation::relu>(sum); });
  } else {
    shallow_rows<Depth>(p, [outputs = p.outputs](Widest sum, std::int64_t at) {
      return times_derivative<Activation::relu>(sum, simd::load<Widest>(outputs + at));
    });
  }
}

inline void multiply(const Product& p) {
  constexpr std::int64_t few_columns = 8;
  if (p.b_transposed && p.a_depth_stride == 1 && (p.columns < few_columns || p.rows == 1)) {
    for (std::int64_t column = 0; column < p.columns; ++column) {
      dots<1>(p, dots<4>(p, dots<8>(p, 0, column), column), column);
    }
    finish(p, 0, p.rows, p.columns);
    return;
  }
  if (p.columns < lanes<Widest>) {
    narrow_panels<typename Narrower<Widest>::Type>(p);
    return;
  }
  constexpr int most_shallow = 4;
  if (p.depth <= most_shallow && !p.b_transposed) {
    unroll<most_shallow>([&](auto less) {
      if (p.depth == less + 1) shallow<less + 1>(p);
    });
    return;
  }
  for (std::int64_t column = 0; column < p.columns;) column = next_panel<FloatStep>(p, column);
}

}  // namespace tandem::detail::TANDEM_SET
