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

[[gnu::flatten]] inline void row_linear(const RowLayer& layer, const float* in, float* out) {
  const std::int64_t end = whole_packets(layer.outputs);
  std::int64_t column = row_panels<8>(layer, in, out, 0, end);
  column = row_panels<4>(layer, in, out, column, end);
  column = row_panels<2>(layer, in, out, column, end);
  row_panels<1>(layer, in, out, column, end);
  if (layer.activation == Activation::elu) activate({out, 1, end, end}, Activation::elu);
}

template <class P>
EIGEN_ALWAYS_INLINE P logistic(P x) {
  const P half = simd::broadcast<P>(0.5F);
  return simd::multiply_add(activated<Activation::tanh>(simd::multiply(x, half)), half, half);
}

[[gnu::flatten]] inline void lstm_cell(const CellStep& cell) {
  const std::int64_t units = cell.units;
  sweep(units, [&]<class P>(P, std::int64_t i) {
    const auto gate = [&](std::int64_t which) {
      return simd::add(simd::load<P>(cell.from_input + which * units + i),
                       simd::load<P>(cell.from_state + which * units + i));
    };
    const P memory =
        simd::multiply_add(logistic(gate(1)), simd::load<P>(cell.state + units + i),
                           simd::multiply(logistic(gate(0)), activated<Activation::tanh>(gate(2))));
    simd::store(cell.state + units + i, memory);
    simd::store(cell.state + i,
                simd::multiply(logistic(gate(3)), activated<Activation::tanh>(memory)));
  });
}

[[gnu::flatten]] inline void gru_cell(const CellStep& cell) {
  const std::int64_t units = cell.units;
  sweep(units, [&]<class P>(P, std::int64_t i) {
    const auto input = [&](std::int64_t which) {
      return simd::load<P>(cell.from_input + which * units + i);
    };
    const auto state = [&](std::int64_t which) {
      return simd::load<P>(cell.from_state + which * units + i);
    };
    const P reset = logistic(simd::add(input(0), state(0)));
    const P kept = logistic(simd::add(input(1), state(1)));
    const P fresh = activated<Activation::tanh>(simd::multiply_add(reset, state(2), input(2)));
    simd::store(
        cell.state + i,
        simd::multiply_add(kept, simd::subtract(simd::load<P>(cell.state + i), fresh), fresh));
  });
}

}  // namespace tandem::detail::TANDEM_SET
