#pragma once

// Matrix products as register tiles. A tile holds Rows x Vectors packets of C: each step of the
// depth loads a row of B, broadcasts a column of A, and adds their outer product. At a ragged edge
// the last packet moves left and overlaps its neighbour, and both then compute the same numbers.

#include "math/kernels/elementwise.hpp"
#include "tandem/platform/detail/prefetch.hpp"

namespace tandem::detail::TANDEM_SET {

// With 16 registers a tile is 6 x 2 packets, and with 32 it is 6 x 4.
inline constexpr int tile_rows = 6;
#if defined(EIGEN_VECTORIZE_AVX512) || EIGEN_ARCH_ARM64
inline constexpr int tile_vectors = 4;
#else
inline constexpr int tile_vectors = 2;
#endif
static_assert(std::int64_t{tile_vectors} * lanes<Widest> <= widest_panel);

/// B is taken in panels of at most this many floats, which stay in the first-level cache while the
/// tiles pass over them.
inline constexpr std::int64_t panel_floats = 4608;
static_assert(panel_floats * 5 / 3 <= panel_room);

/// What a tile does for each step of the depth.
struct FloatStep {
  template <class P>
  EIGEN_ALWAYS_INLINE static P multiply_add(P a, P b, P sum) {
    return simd::multiply_add(a, b, sum);
  }
};

/// The columns of B under one column of tiles, for some of the depth.
struct Panel {
  const float* data;
  std::int64_t stride;
  std::int64_t column;
  std::int64_t first;
  std::int64_t depth;
  /// How far left the last packet has moved in C, and in `data`.
  std::int64_t overlap;
  std::int64_t data_overlap;
};

/// Where packet `V` of a tile's row starts.
template <class P, int Vectors, int V>
EIGEN_ALWAYS_INLINE std::int64_t packet_at(std::int64_t overlap) {
  return std::int64_t{V} * lanes<P> - (V + 1 == Vectors ? overlap : 0);
}

/// Applies the activation or its derivative to a finished part of C while that is still in cache.
inline void finish(const Product& p, std::int64_t offset, std::int64_t rows, std::int64_t columns) {
  if (p.activation == Activation::identity) return;
  const Block block{p.c + offset, rows, columns, p.c_stride};
  if (p.outputs != nullptr) {
    apply_derivative(block, p.outputs + offset, p.activation);
  } else {
    activate(block, p.activation);
  }
}

/// Computes the rows from `row` on while a whole tile fits below `end`. One that `Copies` also
/// leaves the panel in the scratch space, which costs next to nothing beside the arithmetic.
template <class Step, class P, int Rows, int Vectors, bool Copies = false>
TANDEM_DETAIL_FLATTEN TANDEM_DETAIL_NEVER_INLINE void tiles(const Product& p, const Panel& panel,
                                                            std::int64_t row, std::int64_t end) {
  const std::int64_t a_row_stride = p.a_row_stride;
  const std::int64_t a_depth_stride = p.a_depth_stride;
  const std::int64_t b_stride = panel.stride;
  const std::int64_t c_stride = p.c_stride;
  const auto in_c = [overlap = panel.overlap](auto v) { return packet_at<P, Vectors, v>(overlap); };
  const auto in_b = [overlap = panel.data_overlap](auto v) {
    return packet_at<P, Vectors, v>(overlap);
  };
  // Calls `body(r, v, at)` for each packet, with its offset in C.
  const auto each = [&](std::int64_t at, const auto& body) {
    unroll<Rows>([&](auto r) {
      builtin::hide_value(at);  // Or every address is worked out in advance, and spilled.
      unroll<Vectors>([&](auto v) { body(r, v, at + in_c(v)); });
      at += c_stride;
    });
  };
  float* const c = p.c;
  const Activation activation =
      panel.first + panel.depth == p.depth ? p.activation : Activation::identity;
  for (; row + Rows <= end; row += Rows) {
    const std::int64_t corner = row * c_stride + panel.column;
    P sums[Rows][Vectors];
    if (panel.first > 0) {
      each(corner, [&](auto r, auto v, auto at) { sums[r][v] = simd::load<P>(c + at); });
    } else if (p.bias != nullptr) {
      each(corner, [&](auto r, auto v, auto) {
        sums[r][v] = simd::load<P>(p.bias + panel.column + in_c(v));
      });
    } else {
      each(corner, [&](auto r, auto v, auto) { sums[r][v] = simd::broadcast<P>(0.0F); });
    }
    const float* a = p.a + row * a_row_stride + panel.first * a_depth_stride;
    [[maybe_unused]] float* copy = p.scratch;
    const float* b = panel.data;
    const float* const b_end = b + panel.depth * b_stride;
    do {
      P across[Vectors];
      unroll<Vectors>([&](auto v) { across[v] = simd::load<P>(b + in_b(v)); });
      if constexpr (Copies) {
        unroll<Vectors>([&](auto v) { simd::store(copy + v * lanes<P>, across[v]); });
        copy += Vectors * lanes<P>;
        // Rows this far apart defeat the processor's own prefetching.
        unroll<Vectors>([&](auto v) { prefetch(b + 8 * b_stride + in_b(v)); });
      }
      unroll<Rows>([&](auto r) {
        const P down = simd::broadcast<P>(a[r * a_row_stride]);
        unroll<Vectors>(
            [&](auto v) { sums[r][v] = Step::multiply_add(down, across[v], sums[r][v]); });
      });
      a += a_depth_stride;
      b += b_stride;
    } while (b != b_end);

    const auto store = [&](const auto& last_step) {
      each(corner,
           [&](auto r, auto v, auto at) { simd::store(c + at, last_step(sums[r][v], at)); });
    };
    if (activation != Activation::relu) {
      store([](P value, std::int64_t) { return value; });
      if (activation != Activation::identity)
        finish(p, corner, Rows, std::int64_t{Vectors} * lanes<P> - panel.overlap);
    } else if (p.outputs == nullptr) {
      store([](P value, std::int64_t) { return activated<Activation::relu>(value); });
    } else {
      store([outputs = p.outputs](P value, std::int64_t at) {
        return times_derivative<Activation::relu>(value, simd::load<P>(outputs + at));
      });
    }
  }
}

/// Copies a panel of a transposed B into the scratch space, square by square.
template <class P, int Vectors>
TANDEM_DETAIL_FLATTEN TANDEM_DETAIL_NEVER_INLINE void pack_transposed(const Product& p,
                                                                      const Panel& panel) {
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<P>;
  const std::int64_t stride = p.b_stride;
  const float* const from = p.b + panel.column * stride + panel.first;
  const std::int64_t depth = panel.depth;
  float* const to = p.scratch;
  const auto source = [&](std::int64_t j) {
    return from + (j < width - lanes<P> ? j : j - panel.overlap) * stride;
  };
  std::int64_t done = 0;
  if constexpr (lanes<P> > 1) {
    done = depth - depth % lanes<P>;
    for (std::int64_t j = 0; j < width; j += lanes<P>) {
      for (std::int64_t k = 0; k < done; k += lanes<P>) {
        simd::Square<P, lanes<P>> square;
        unroll<lanes<P>>(
            [&](auto i) { square.packet[i] = simd::load<P>(source(j) + i * stride + k); });
        simd::transpose(square);
        unroll<lanes<P>>([&](auto i) { simd::store(to + (k + i) * width + j, square.packet[i]); });
      }
    }
  }
  for (std::int64_t k = done; k < depth; ++k) {
    for (std::int64_t j = 0; j < width; ++j) to[k * width + j] = source(j)[k];
  }
}

/// Adds one panel's share to every row of C.
template <class Step, class P, int Rows, int Vectors>
void sweep_panel(const Product& p, Panel panel) {
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<P>;
  std::int64_t row = 0;
  // Rows of a wide B fall into the same few cache sets, so a panel that is reused is copied.
  const bool copied = p.b_transposed || (Rows > 2 && panel.depth * p.b_stride > panel_floats &&
                                         p.b_stride > width && p.rows >= std::int64_t{3} * Rows);
  if (p.b_transposed) {
    pack_transposed<P, Vectors>(p, panel);
  } else if constexpr (Rows > 2) {
    if (copied) tiles<Step, P, Rows, Vectors, true>(p, panel, 0, row = Rows);
  }
  if (copied) {
    panel.data = p.scratch;
    panel.stride = width;
    panel.data_overlap = 0;
  }
  const std::int64_t left = p.rows % Rows;
  if (p.rows >= Rows) tiles<Step, P, Rows, Vectors>(p, panel, row, p.rows);
  unroll<Rows>([&]<class Left>(Left) {
    if constexpr (Left::value > 0) {
      if (left == Left::value)
        tiles<Step, P, Left::value, Vectors>(p, panel, p.rows - left, p.rows);
    }
  });
}

/// Computes `Vectors` packets of columns from `column` on, or as far as C goes, and returns where
/// it stopped.
template <class Step, class P, int Rows, int Vectors>
std::int64_t panel_at(const Product& p, std::int64_t column) {
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<P>;
  constexpr std::int64_t deepest = panel_floats / width / 16 * 16;
  std::int64_t overlap = column + width > p.columns ? column + width - p.columns : 0;
  // A lone packet overlaps the panel before it, which is finished, and so overwrites it.
  if (Vectors == 1) {
    column -= overlap;
    overlap = 0;
  }
  for (std::int64_t first = 0; first < p.depth;) {
    // A little too deep is better than a sliver at the end.
    const std::int64_t left = p.depth - first;
    const std::int64_t depth = left < deepest + deepest * 2 / 3 || p.rows <= Rows ? left : deepest;
    sweep_panel<Step, P, Rows, Vectors>(
        p, {p.b + first * p.b_stride + column, p.b_stride, column, first, depth, overlap, overlap});
    first += depth;
  }
  return column + width;
}

/// For a C narrower than the widest packet.
template <class P>
void narrow_panels(const Product& p) {
  if constexpr (lanes<P> > 1) {
    if (p.columns < lanes<P>) {
      narrow_panels<typename Narrower<P>::Type>(p);
      return;
    }
  }
  for (std::int64_t column = 0; column < p.columns;)
    column = panel_at<FloatStep, P, 2, 1>(p, column);
}

/// The widest tiles that fit, except that five packets are better as three and two.
template <class Step>
std::int64_t next_panel(const Product& p, std::int64_t column) {
  const std::int64_t packets = (p.columns - column + lanes<Widest> - 1) / lanes<Widest>;
  // Few rows need wider tiles to have enough independent sums in flight.
  if (p.rows == 1 && packets >= 8 && !p.b_transposed)
    return panel_at<Step, Widest, 1, 8>(p, column);
  if constexpr (tile_vectors == 4) {
    if (packets >= 4 && packets != 5) return panel_at<Step, Widest, tile_rows, 4>(p, column);
    if (packets >= 3) return panel_at<Step, Widest, tile_rows, 3>(p, column);
  } else {
    if (p.rows <= 2 && packets >= 4 && !p.b_transposed)
      return panel_at<Step, Widest, 2, 4>(p, column);
    if (p.rows <= 4 && packets >= 3 && packets != 4 && !p.b_transposed)
      return panel_at<Step, Widest, 4, 3>(p, column);
  }
  return packets >= 2 ? panel_at<Step, Widest, tile_rows, 2>(p, column)
                      : panel_at<Step, Widest, tile_rows, 1>(p, column);
}

}  // namespace tandem::detail::TANDEM_SET
