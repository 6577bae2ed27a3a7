#pragma once

// What batch norm does to each column of a matrix.

#include "math/kernels/packet.hpp"
#include "math/layer_kernels.hpp"

namespace tandem::detail::TANDEM_SET {

TANDEM_DETAIL_FLATTEN inline void blend_columns(const Block& block, const ColumnBlend& blend) {
  for (std::int64_t row = 0; row < block.rows; ++row) {
    float* const x = block.data + row * block.stride;
    sweep_short(block.columns, [&]<class P>(P, std::int64_t i) {
      P value = simd::multiply_add(simd::load<P>(x + i), simd::load<P>(blend.scale + i),
                                   simd::load<P>(blend.shift + i));
      if (blend.other != nullptr) {
        value = simd::multiply_add(simd::load<P>(blend.other + row * block.columns + i),
                                   simd::load<P>(blend.other_scale + i), value);
      }
      simd::store(x + i, value);
    });
  }
}

TANDEM_DETAIL_FLATTEN inline void column_products(const Block& block, const Block& other,
                                                  float* sums, float* products) {
  // Short runs of rows are added up first, which bounds the rounding error and stays in cache.
  constexpr std::int64_t run = 128;
  for (std::int64_t first = 0; first < block.rows; first += run) {
    sweep_short(block.columns, [&]<class P>(P zero, std::int64_t i) {
      P total = zero;
      P product = zero;
      for (std::int64_t row = first; row < block.rows && row < first + run; ++row) {
        const P value = simd::load<P>(block.data + row * block.stride + i);
        total = simd::add(total, value);
        product =
            simd::multiply_add(value, simd::load<P>(other.data + row * other.stride + i), product);
      }
      add_to(sums + i, total);
      add_to(products + i, product);
    });
  }
}

}  // namespace tandem::detail::TANDEM_SET
