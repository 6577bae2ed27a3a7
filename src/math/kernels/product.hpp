#pragma once

// Matrix products as register tiles. A tile holds Rows x Vectors packets of C: each step of the
// depth loads a row of B, broadcasts a column of A, and adds their outer product. C is only ever
// overwritten, so a ragged edge is covered by one more tile that overlaps its neighbour.

#include "math/kernels/elementwise.hpp"

namespace Eigen::tandem_kernels {

using tandem::detail::Product;

// With 16 registers a tile is 6 x 2 packets, and with 32 it is 6 x 4.
inline constexpr int tile_rows = 6;
#if defined(EIGEN_VECTORIZE_AVX512) || defined(__aarch64__)
inline constexpr int tile_vectors = 4;
#else
inline constexpr int tile_vectors = 2;
#endif
static_assert(std::int64_t{tile_vectors} * lanes<Widest> <= tandem::detail::widest_panel);

/// The columns of B under one column of tiles.
struct Panel {
  const float* data;
  std::int64_t stride;
  std::int64_t column;
};

/// Applies the activation or its slope to a finished part of C while that is still in cache.
inline void finish(const Product& p, std::int64_t offset, std::int64_t rows, std::int64_t columns) {
  const Block block{p.c + offset, rows, columns, p.c_stride};
  if (p.outputs != nullptr) {
    apply_slope(block, p.outputs + offset, p.activation);
  } else {
    activate(block, p.activation);
  }
}

/// Computes the rows from `row` on while a whole tile fits below `end`.
template <class P, int Rows, int Vectors>
[[gnu::flatten, gnu::noinline]] void tiles(const Product& p, Panel panel, std::int64_t row,
                                           std::int64_t end) {
  const auto each = [](const auto& body) {
    unroll<Rows>([&](auto r) { unroll<Vectors>([&](auto v) { body(r, v); }); });
  };
  const std::int64_t a_row_stride = p.a_row_stride;
  const std::int64_t a_depth_stride = p.a_depth_stride;
  const std::int64_t c_stride = p.c_stride;
  for (; row + Rows <= end; row += Rows) {
    P sums[Rows][Vectors];
    if (p.bias != nullptr) {
      each([&](auto r, auto v) { sums[r][v] = ploadu<P>(p.bias + panel.column + v * lanes<P>); });
    } else {
      each([&](auto r, auto v) { sums[r][v] = pset1<P>(0.0F); });
    }

    const float* a = p.a + row * a_row_stride;
    const float* b = panel.data;
    for (std::int64_t k = p.depth; k > 0; --k, a += a_depth_stride, b += panel.stride) {
      P across[Vectors];
      unroll<Vectors>([&](auto v) { across[v] = ploadu<P>(b + v * lanes<P>); });
      unroll<Rows>([&](auto r) {
        const P down = pset1<P>(a[r * a_row_stride]);
        unroll<Vectors>([&](auto v) { sums[r][v] = pmadd(down, across[v], sums[r][v]); });
      });
    }

    const std::int64_t corner = row * c_stride + panel.column;
    float* const c = p.c + corner;
    const auto store = [&](const auto& last_step) {
      each([&](auto r, auto v) {
        const std::int64_t at = r * c_stride + v * lanes<P>;
        pstoreu(c + at, last_step(sums[r][v], at));
      });
    };
    if (p.activation != Activation::relu) {
      store([](P value, std::int64_t) { return value; });
      if (p.activation != Activation::identity)
        finish(p, corner, Rows, std::int64_t{Vectors} * lanes<P>);
    } else if (p.outputs == nullptr) {
      store([](P value, std::int64_t) { return activated<Activation::relu>(value); });
    } else {
      store([outputs = p.outputs + corner](P value, std::int64_t at) {
        return sloped<Activation::relu>(value, ploadu<P>(outputs + at));
      });
    }
  }
}

/// Copies a panel of a transposed B into the scratch space, square by square.
template <class P, int Vectors>
[[gnu::flatten]] Panel pack_transposed(const Product& p, std::int64_t column) {
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<P>;
  const std::int64_t stride = p.b_stride;
  const float* const from = p.b + column * stride;
  float* const to = p.scratch;
  std::int64_t done = 0;
  if constexpr (lanes<P> > 1) {
    done = p.depth - p.depth % lanes<P>;
    for (std::int64_t j = 0; j < width; j += lanes<P>) {
      for (std::int64_t k = 0; k < done; k += lanes<P>) {
        PacketBlock<P, lanes<P>> square;
        unroll<lanes<P>>(
            [&](auto i) { square.packet[i] = ploadu<P>(from + (j + i) * stride + k); });
        ptranspose(square);
        unroll<lanes<P>>([&](auto i) { pstoreu(to + (k + i) * width + j, square.packet[i]); });
      }
    }
  }
  for (std::int64_t k = done; k < p.depth; ++k) {
    for (std::int64_t j = 0; j < width; ++j) to[k * width + j] = from[j * stride + k];
  }
  return {to, width, column};
}

template <class P, int Vectors>
[[gnu::flatten]] Panel prepare_panel(const Product& p, std::int64_t column) {
  if (p.b_transposed) return pack_transposed<P, Vectors>(p, column);
  // Rows of a large B fall into the same few cache sets, so a panel that is reused is copied.
  constexpr std::int64_t cached_floats = 4096;
  constexpr std::int64_t reused_rows = 24;
  if (p.depth * p.b_stride <= cached_floats || p.rows < reused_rows) {
    return {p.b + column, p.b_stride, column};
  }
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<P>;
  const std::int64_t stride = p.b_stride;
  const float* from = p.b + column;
  float* to = p.scratch;
  for (std::int64_t k = p.depth; k > 0; --k, from += stride, to += width) {
    unroll<Vectors>([&](auto v) { pstoreu(to + v * lanes<P>, ploadu<P>(from + v * lanes<P>)); });
  }
  return {p.scratch, width, column};
}

/// Computes the columns from `column` on while a whole panel fits, and returns where it stopped.
template <class P, int Rows, int Vectors>
std::int64_t panels(const Product& p, std::int64_t column) {
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<P>;
  for (; column + width <= p.columns; column += width) {
    const Panel panel = prepare_panel<P, Vectors>(p, column);
    const std::int64_t left = p.rows % Rows;
    if (p.rows >= Rows) tiles<P, Rows, Vectors>(p, panel, 0, p.rows);
    unroll<Rows>([&]<class Left>(Left) {
      if constexpr (Left::value > 0) {
        if (left == Left::value) tiles<P, Left::value, Vectors>(p, panel, p.rows - left, p.rows);
      }
    });
  }
  return column;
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
  if (panels<P, 2, 1>(p, 0) < p.columns) panels<P, 2, 1>(p, p.columns - lanes<P>);
}

/// One column of C as dot products, from `row` on while `Rows` rows remain.
template <int Rows>
[[gnu::flatten]] std::int64_t dots(const Product& p, std::int64_t row, std::int64_t column) {
  const std::int64_t depth = p.depth;
  const std::int64_t whole = depth - depth % lanes<Widest>;
  const std::int64_t stride = p.a_row_stride;
  const float* const b = p.b + column * p.b_stride;
  const float bias = p.bias != nullptr ? p.bias[column] : 0.0F;
  for (; row + Rows <= p.rows; row += Rows) {
    const float* const a = p.a + row * stride;
    Widest sums[Rows];
    unroll<Rows>([&](auto r) { sums[r] = pset1<Widest>(0.0F); });
    for (std::int64_t k = 0; k < whole; k += lanes<Widest>) {
      const Widest weights = ploadu<Widest>(b + k);
      unroll<Rows>(
          [&](auto r) { sums[r] = pmadd(ploadu<Widest>(a + r * stride + k), weights, sums[r]); });
    }
    unroll<Rows>([&](auto r) {
      float total = predux(sums[r]) + bias;
      for (std::int64_t k = whole; k < depth; ++k) total += a[r * stride + k] * b[k];
      p.c[(row + r) * p.c_stride + column] = total;
    });
  }
  return row;
}

inline void multiply(const Product& p) {
  constexpr std::int64_t few_columns = 8;
  if (p.b_transposed && p.a_depth_stride == 1 && (p.columns < few_columns || p.rows == 1)) {
    for (std::int64_t column = 0; column < p.columns; ++column) {
      dots<1>(p, dots<4>(p, 0, column), column);
    }
    finish(p, 0, p.rows, p.columns);
    return;
  }
  if (p.columns < lanes<Widest>) {
    narrow_panels<typename Narrower<Widest>::Type>(p);
    return;
  }
  std::int64_t column = 0;
  // Few rows need wider tiles to have enough independent sums in flight.
  if (p.rows == 1 && !p.b_transposed) column = panels<Widest, 1, 8>(p, column);
  if (p.rows <= 2 && !p.b_transposed) column = panels<Widest, 2, 4>(p, column);
  column = panels<Widest, tile_rows, tile_vectors>(p, column);
  if constexpr (tile_vectors > 2) column = panels<Widest, tile_rows, 2>(p, column);
  column = panels<Widest, tile_rows, 1>(p, column);
  if (column < p.columns) panels<Widest, tile_rows, 1>(p, p.columns - lanes<Widest>);
}

}  // namespace Eigen::tandem_kernels
