#pragma once

#include "math/kernels/packet.hpp"

namespace tandem::detail::TANDEM_SET {

/// Calls `body(kind, zero, offset)` over a block, with the activation as a constant.
template <class Body>
EIGEN_ALWAYS_INLINE void sweep_activation(const Block& block, Activation activation,
                                          const Body& body) {
  const auto run = [&](auto kind) {
    const bool whole = block.stride == block.columns;
    for (std::int64_t row = 0; row < (whole ? 1 : block.rows); ++row) {
      sweep(whole ? block.rows * block.columns : block.columns,
            [&](auto zero, std::int64_t i) { body(kind, zero, row * block.stride + i); });
    }
  };
  if (activation == Activation::relu) run(std::integral_constant<Activation, Activation::relu>{});
  if (activation == Activation::tanh) run(std::integral_constant<Activation, Activation::tanh>{});
  if (activation == Activation::elu) run(std::integral_constant<Activation, Activation::elu>{});
  if (activation == Activation::silu) run(std::integral_constant<Activation, Activation::silu>{});
  if (activation == Activation::gelu) run(std::integral_constant<Activation, Activation::gelu>{});
}

TANDEM_DETAIL_FLATTEN TANDEM_DETAIL_NEVER_INLINE inline void activate(const Block& block,
                                                                      Activation activation) {
  float* const data = block.data;
  sweep_activation(block, activation, [=]<class Kind, class P>(Kind, P, std::int64_t i) {
    simd::store(data + i, activated<Kind::value>(simd::load<P>(data + i)));
  });
}

TANDEM_DETAIL_FLATTEN TANDEM_DETAIL_NEVER_INLINE inline void apply_derivative(
    const Block& block, const float* at, Activation activation) {
  float* const data = block.data;
  sweep_activation(block, activation, [=]<class Kind, class P>(Kind, P, std::int64_t i) {
    simd::store(data + i,
                times_derivative<Kind::value>(simd::load<P>(data + i), simd::load<P>(at + i)));
  });
}

template <class P, int Vectors>
EIGEN_ALWAYS_INLINE std::int64_t sum_columns_from(std::int64_t column, Block block, float* sums) {
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<P>;
  for (; column + width <= block.columns; column += width) {
    P total[Vectors];
    unroll<Vectors>([&](auto v) { total[v] = simd::broadcast<P>(0.0F); });
    for (std::int64_t row = 0; row < block.rows; ++row) {
      const float* from = block.data + row * block.stride + column;
      unroll<Vectors>(
          [&](auto v) { total[v] = simd::add(total[v], simd::load<P>(from + v * lanes<P>)); });
    }
    unroll<Vectors>([&](auto v) { simd::store(sums + column + v * lanes<P>, total[v]); });
  }
  return column;
}

TANDEM_DETAIL_FLATTEN inline void column_sums(const Block& block, float* sums) {
  std::int64_t column = sum_columns_from<Widest, 8>(0, block, sums);
  column = sum_columns_from<Widest, 4>(column, block, sums);
  column = sum_columns_from<Widest, 1>(column, block, sums);
  sum_columns_from<float, 1>(column, block, sums);
}

TANDEM_DETAIL_FLATTEN inline void layer_norm(const Block& block, const LayerNormState& state,
                                             const float* bias) {
  constexpr auto epsilon = static_cast<float>(norm_epsilon);
  const auto count = static_cast<float>(block.columns);
  for (std::int64_t row = 0; row < block.rows; ++row) {
    float* x = block.data + row * block.stride;
    float* normalized = state.normalized + row * block.columns;
    const float mean =
        sum(block.columns, [&]<class P>(P, std::int64_t i) { return simd::load<P>(x + i); }) /
        count;
    const float squares = sum(block.columns, [&]<class P>(P, std::int64_t i) {
      const P centred = simd::subtract(simd::load<P>(x + i), simd::broadcast<P>(mean));
      return simd::multiply(centred, centred);
    });
    const float inverse = 1 / builtin::sqrt(squares / count + epsilon);
    state.inverse_deviation[row] = inverse;
    sweep(block.columns, [&]<class P>(P, std::int64_t i) {
      const P unit = simd::multiply(simd::subtract(simd::load<P>(x + i), simd::broadcast<P>(mean)),
                                    simd::broadcast<P>(inverse));
      simd::store(normalized + i, unit);
      simd::store(x + i,
                  simd::multiply_add(unit, simd::load<P>(state.gain + i), simd::load<P>(bias + i)));
    });
  }
}

TANDEM_DETAIL_FLATTEN inline void layer_norm_backward(const Block& gradient,
                                                      const LayerNormState& state,
                                                      float* gain_gradient, float* bias_gradient) {
  const std::int64_t columns = gradient.columns;
  const auto count = static_cast<float>(columns);
  if (bias_gradient != nullptr) column_sums(gradient, bias_gradient);
  for (std::int64_t row = 0; row < gradient.rows; ++row) {
    float* g = gradient.data + row * gradient.stride;
    const float* unit = state.normalized + row * columns;
    sweep(columns, [&]<class P>(P zero, std::int64_t i) {
      const P above = simd::load<P>(g + i);
      if (gain_gradient != nullptr) {
        const P so_far = row == 0 ? zero : simd::load<P>(gain_gradient + i);
        simd::store(gain_gradient + i, simd::multiply_add(above, simd::load<P>(unit + i), so_far));
      }
      simd::store(g + i, simd::multiply(above, simd::load<P>(state.gain + i)));
    });
    const float mean =
        sum(columns, [&]<class P>(P, std::int64_t i) { return simd::load<P>(g + i); }) / count;
    const float along = sum(columns,
                            [&]<class P>(P, std::int64_t i) {
                              return simd::multiply(simd::load<P>(g + i), simd::load<P>(unit + i));
                            }) /
                        count;
    sweep(columns, [&]<class P>(P, std::int64_t i) {
      const P explained = simd::multiply_add(simd::load<P>(unit + i), simd::broadcast<P>(along),
                                             simd::broadcast<P>(mean));
      simd::store(g + i, simd::multiply(simd::subtract(simd::load<P>(g + i), explained),
                                        simd::broadcast<P>(state.inverse_deviation[row])));
    });
  }
}

/// `Plain` is Adam with no weight decay, which is worth a loop of its own.
template <bool Plain>
TANDEM_DETAIL_FLATTEN TANDEM_DETAIL_NEVER_INLINE void moment_sweep(const Slots& arrays,
                                                                   const MomentStep& step) {
  sweep(arrays.size, [a = arrays, s = step]<class P>(P, std::int64_t i) {
    const auto all = [](float value) { return simd::broadcast<P>(value); };
    const P weight = simd::load<P>(a.weights + i);
    P change = simd::load<P>(a.gradients + i);
    if (!Plain) change = simd::multiply_add(all(s.coupled_decay), weight, change);
    P divisor = all(1);
    if (Plain || a.second != nullptr) {
      const P second =
          simd::multiply_add(simd::multiply(all(s.second_gain), change), change,
                             simd::multiply(all(s.second_decay), simd::load<P>(a.second + i)));
      simd::store(a.second + i, second);
      divisor = simd::multiply_add(in_lanes(second, [](Widest wide) { return root_of(wide); }),
                                   all(s.root_scale), all(s.epsilon));
    }
    if (!Plain && s.scale_first) change = simd::divide(change, divisor);
    if (Plain || a.first != nullptr) {
      change = simd::multiply_add(all(s.first_gain), change,
                                  simd::multiply(all(s.first_decay), simd::load<P>(a.first + i)));
      simd::store(a.first + i, change);
    }
    if (Plain || !s.scale_first) change = simd::divide(change, divisor);
    simd::store(a.weights + i,
                simd::multiply_add(all(-s.rate), change,
                                   Plain ? weight : simd::multiply(all(s.keep), weight)));
  });
}

inline void moment_step(const Slots& arrays, const MomentStep& step) {
  const bool plain = arrays.first != nullptr && arrays.second != nullptr && !step.scale_first &&
                     step.coupled_decay == 0 && step.keep == 1;
  (plain ? moment_sweep<true> : moment_sweep<false>)(arrays, step);
}

/// Through whole packets only, so that a value's result does not depend on its place.
template <class Function>
EIGEN_ALWAYS_INLINE void map_packets(std::int64_t size, float* values, const Function& function) {
  std::int64_t i = 0;
  for (; i + lanes<Widest> <= size; i += lanes<Widest>)
    simd::store(values + i, function(simd::load<Widest>(values + i)));
  if (i == size) return;
  float rest[lanes<Widest>] = {};
  for (int j = 0; j < lanes<Widest> - 1; ++j) {
    if (i + j < size) rest[j] = values[i + j];
  }
  simd::store(rest, function(simd::load<Widest>(rest)));
  for (int j = 0; j < lanes<Widest> - 1; ++j) {
    if (i + j < size) values[i + j] = rest[j];
  }
}

TANDEM_DETAIL_FLATTEN inline void apply(Function function, std::int64_t size, float* values) {
  if (function == Function::exp) map_packets(size, values, [](Widest x) { return simd::exp(x); });
  if (function == Function::tanh) map_packets(size, values, [](Widest x) { return simd::tanh(x); });
  if (function != Function::log_tanh_derivative) return;
  // 1 - tanh(x)^2 is 4 e / (1 + e)^2, with e = exp(-2 |x|).
  map_packets(size, values, [](Widest x) {
    const Widest exponent = simd::multiply(simd::broadcast<Widest>(-2.0F), simd::abs(x));
    const Widest half_sum = simd::multiply_add(simd::exp(exponent), simd::broadcast<Widest>(0.5F),
                                               simd::broadcast<Widest>(0.5F));
    return simd::multiply_add(simd::broadcast<Widest>(-2.0F), simd::log(half_sum), exponent);
  });
}

TANDEM_DETAIL_FLATTEN inline void mix(std::int64_t size, float* to, float to_weight,
                                      const float* from, float from_weight) {
  sweep(size, [=]<class P>(P, std::int64_t i) {
    simd::store(to + i, simd::multiply_add(
                            simd::broadcast<P>(from_weight), simd::load<P>(from + i),
                            simd::multiply(simd::broadcast<P>(to_weight), simd::load<P>(to + i))));
  });
}

TANDEM_DETAIL_FLATTEN inline double squared_norm(std::int64_t size, const float* values) {
  // Short runs are summed in floats and the runs in a double, which bounds the rounding error.
  constexpr int chains = 4;
  constexpr std::int64_t stride = std::int64_t{chains} * lanes<Widest>;
  double total = 0;
  std::int64_t i = 0;
  while (i + stride <= size) {
    Widest sums[chains];
    unroll<chains>([&](auto c) { sums[c] = simd::broadcast<Widest>(0.0F); });
    for (int round = 0; round < 16 && i + stride <= size; ++round, i += stride) {
      unroll<chains>([&](auto c) {
        const Widest value = simd::load<Widest>(values + i + c * lanes<Widest>);
        sums[c] = simd::multiply_add(value, value, sums[c]);
      });
    }
    total += simd::sum(simd::add(simd::add(sums[0], sums[1]), simd::add(sums[2], sums[3])));
  }
  return total + sum(size - i, [&]<class P>(P, std::int64_t j) {
           const P value = simd::load<P>(values + i + j);
           return simd::multiply(value, value);
         });
}

TANDEM_DETAIL_FLATTEN inline double spin(std::int64_t count) {
  constexpr int chains = 12;
  // Opaque values keep the compiler from folding or dropping the loop.
  volatile float opaque = 0.5F;
  const Widest factor = simd::broadcast<Widest>(float{opaque});
  Widest chain[chains];
  unroll<chains>([&](auto i) { chain[i] = simd::broadcast<Widest>(float{opaque}); });
  const std::int64_t rounds = count / chains;
  for (std::int64_t round = 0; round < rounds; ++round) {
    unroll<chains>([&](auto i) { chain[i] = simd::multiply_add(chain[i], factor, factor); });
  }
  unroll<chains>([&](auto i) { opaque = simd::sum(chain[i]); });
  return 2.0 * static_cast<double>(rounds * chains * lanes<Widest>);
}

}  // namespace tandem::detail::TANDEM_SET
