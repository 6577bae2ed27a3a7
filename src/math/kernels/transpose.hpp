#pragma once

#include "math/kernels/packet.hpp"

namespace tandem::detail::TANDEM_SET {

/// In the widest squares that fit. At a ragged edge the last square overlaps its neighbour.
template <class P>
EIGEN_ALWAYS_INLINE void transpose_by(const float* from, std::int64_t from_stride,
                                      std::int64_t rows, std::int64_t columns, float* to,
                                      std::int64_t to_stride) {
  constexpr int side = lanes<P>;
  if constexpr (side == 1) {
    // The longer way goes in the inner loop.
    for (std::int64_t i = 0; rows < columns && i < rows; ++i) {
      for (std::int64_t j = 0; j < columns; ++j) to[j * to_stride + i] = from[i * from_stride + j];
    }
    for (std::int64_t j = 0; rows >= columns && j < columns; ++j) {
      for (std::int64_t i = 0; i < rows; ++i) to[j * to_stride + i] = from[i * from_stride + j];
    }
  } else if (rows < side || columns < side) {
    transpose_by<typename Narrower<P>::Type>(from, from_stride, rows, columns, to, to_stride);
  } else {
    for (std::int64_t down = 0; down < rows; down += side) {
      const std::int64_t i = down + side <= rows ? down : rows - side;
      for (std::int64_t across = 0; across < columns; across += side) {
        const std::int64_t j = across + side <= columns ? across : columns - side;
        simd::Square<P, side> square;
        unroll<side>(
            [&](auto k) { square.packet[k] = simd::load<P>(from + (i + k) * from_stride + j); });
        simd::transpose(square);
        unroll<side>([&](auto k) { simd::store(to + (j + k) * to_stride + i, square.packet[k]); });
      }
    }
  }
}

TANDEM_DETAIL_FLATTEN inline void transpose(const float* from, std::int64_t rows,
                                            std::int64_t columns, float* to) {
  transpose_by<Widest>(from, columns, rows, columns, to, rows);
}

TANDEM_DETAIL_FLATTEN inline void turn(const Block& from, float* to, std::int64_t stride) {
  transpose_by<Widest>(from.data, from.stride, from.rows, from.columns, to, stride);
}

}  // namespace tandem::detail::TANDEM_SET
