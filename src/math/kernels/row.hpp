#pragma once

// Kernels for a single row, as a shipped policy runs. Latency is what counts here.

#include "math/kernels/elementwise.hpp"
#include "math/row_kernels.hpp"

namespace tandem::detail::TANDEM_SET {

inline std::int64_t whole_packets(std::int64_t count) {
  return (count + lanes<Widest> - 1) & -std::int64_t{lanes<Widest>};
}

/// Computes `Vectors` packets of outputs at a time, from `column` on while they fit below `end`.
/// The inputs are dealt among several sums, so that eight are always in flight.
template <int Vectors>
EIGEN_ALWAYS_INLINE std::int64_t row_panels(const RowLayer& layer, const float* in, float* out,
                                            std::int64_t column, std::int64_t end) {
  constexpr int shares = 8 / Vectors;
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<Widest>;

  const std::int64_t inputs = layer.inputs;
  const Activation activation = layer.activation;
  for (; column + width <= end; column += width) {
    Widest sums[shares][Vectors];
    unroll<Vectors>([&](auto v) {
      unroll<shares>([&](auto s) { sums[s][v] = simd::broadcast<Widest>(0.0F); });
      sums[0][v] = simd::load<Widest>(layer.bias + column + v * lanes<Widest>);
    });
    const float* weights = layer.weights + column * inputs;
    const auto add = [&](auto s, float input) {
      unroll<Vectors>([&](auto v) {
        sums[s][v] =
            simd::multiply_add(simd::broadcast<Widest>(input),
                               simd::load<Widest>(weights + v * lanes<Widest>), sums[s][v]);
      });
      weights += width;
    };
    std::int64_t k = 0;
    for (; k + 8 <= inputs; k += 8)
      unroll<8>([&](auto i) { add(std::integral_constant<int, i % shares>(), in[k + i]); });
    unroll<7>([&](auto i) {
      if (k + i < inputs) add(std::integral_constant<int, i % shares>(), in[k + i]);
    });
    unroll<Vectors>([&](auto v) {
      // Pairwise, from the last share down, which keeps the chain of additions short.
      unroll<shares - 1>([&](auto i) {
        constexpr int from = shares - 1 - i;
        sums[from & (from - 1)][v] = simd::add(sums[from & (from - 1)][v], sums[from][v]);
      });
      Widest total = sums[0][v];
      if (activation == Activation::relu) total = activated<Activation::relu>(total);
      if (activation == Activation::tanh) total = activated<Activation::tanh>(total);
      simd::store(out + column + v * lanes<Widest>, total);
    });
  }
  return column;
}

/// Panel by panel, in the order and at the widths in which `row_linear` reads them.
inline void row_pack(const float* weights, std::int64_t outputs, std::int64_t inputs,
                     float* packed) {
  const std::int64_t end = whole_packets(outputs);
  for (std::int64_t column = 0, width = 8 * std::int64_t{lanes<Widest>}; column < end;
       column += width) {
    while (column + width > end) width /= 2;
    for (std::int64_t k = 0; k < inputs; ++k) {
      for (std::int64_t unit = column; unit < column + width; ++unit)
        *packed++ = unit < outputs ? weights[unit * inputs + k] : 0;
    }
  }
}

TANDEM_DETAIL_FLATTEN inline void row_linear(const RowLayer& layer, const float* in, float* out) {
  const std::int64_t end = whole_packets(layer.outputs);
  std::int64_t column = row_panels<8>(layer, in, out, 0, end);
  column = row_panels<4>(layer, in, out, column, end);
  column = row_panels<2>(layer, in, out, column, end);
  row_panels<1>(layer, in, out, column, end);
  if (layer.activation > Activation::tanh) activate({out, 1, end, end}, layer.activation);
}

}  // namespace tandem::detail::TANDEM_SET
