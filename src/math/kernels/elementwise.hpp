#pragma once

#include "math/kernels/packet.hpp"

namespace Eigen::tandem_kernels {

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
}

[[gnu::flatten, gnu::noinline]] inline void activate(const Block& block, Activation activation) {
  float* const data = block.data;
  sweep_activation(block, activation, [=]<class Kind, class P>(Kind, P, std::int64_t i) {
    pstoreu(data + i, activated<Kind::value>(ploadu<P>(data + i)));
  });
}

[[gnu::flatten, gnu::noinline]] inline void apply_slope(const Block& block, const float* outputs,
                                                        Activation activation) {
  float* const data = block.data;
  sweep_activation(block, activation, [=]<class Kind, class P>(Kind, P, std::int64_t i) {
    pstoreu(data + i, sloped<Kind::value>(ploadu<P>(data + i), ploadu<P>(outputs + i)));
  });
}

template <class P, int Vectors>
EIGEN_ALWAYS_INLINE std::int64_t sum_columns_from(std::int64_t column, Block block, float* sums) {
  constexpr std::int64_t width = std::int64_t{Vectors} * lanes<P>;
  for (; column + width <= block.columns; column += width) {
    P total[Vectors];
    unroll<Vectors>([&](auto v) { total[v] = pset1<P>(0.0F); });
    for (std::int64_t row = 0; row < block.rows; ++row) {
      const float* from = block.data + row * block.stride + column;
      unroll<Vectors>([&](auto v) { total[v] = padd(total[v], ploadu<P>(from + v * lanes<P>)); });
    }
    unroll<Vectors>([&](auto v) { pstoreu(sums + column + v * lanes<P>, total[v]); });
  }
  return column;
}

[[gnu::flatten]] inline void column_sums(const Block& block, float* sums) {
  std::int64_t column = sum_columns_from<Widest, 8>(0, block, sums);
  column = sum_columns_from<Widest, 4>(column, block, sums);
  column = sum_columns_from<Widest, 1>(column, block, sums);
  sum_columns_from<float, 1>(column, block, sums);
}

[[gnu::flatten]] inline void layer_norm(const Block& block,
                                        const tandem::detail::LayerNormState& state,
                                        const float* bias) {
  constexpr auto epsilon = static_cast<float>(tandem::detail::norm_epsilon);
  const auto count = static_cast<float>(block.columns);
  for (std::int64_t row = 0; row < block.rows; ++row) {
    float* x = block.data + row * block.stride;
    float* normalized = state.normalized + row * block.columns;
    const float mean =
        sum(block.columns, [&]<class P>(P, std::int64_t i) { return ploadu<P>(x + i); }) / count;
    const float squares = sum(block.columns, [&]<class P>(P, std::int64_t i) {
      const P centred = psub(ploadu<P>(x + i), pset1<P>(mean));
      return pmul(centred, centred);
    });
    const float inverse = 1 / __builtin_sqrtf(squares / count + epsilon);
    state.inverse_deviation[row] = inverse;
    sweep(block.columns, [&]<class P>(P, std::int64_t i) {
      const P unit = pmul(psub(ploadu<P>(x + i), pset1<P>(mean)), pset1<P>(inverse));
      pstoreu(normalized + i, unit);
      pstoreu(x + i, pmadd(unit, ploadu<P>(state.gain + i), ploadu<P>(bias + i)));
    });
  }
}

[[gnu::flatten]] inline void layer_norm_backward(const Block& gradient,
                                                 const tandem::detail::LayerNormState& state,
                                                 float* gain_gradient, float* bias_gradient) {
  const std::int64_t columns = gradient.columns;
  const auto count = static_cast<float>(columns);
  if (bias_gradient != nullptr) column_sums(gradient, bias_gradient);
  for (std::int64_t row = 0; row < gradient.rows; ++row) {
    float* g = gradient.data + row * gradient.stride;
    const float* unit = state.normalized + row * columns;
    sweep(columns, [&]<class P>(P zero, std::int64_t i) {
      const P above = ploadu<P>(g + i);
      if (gain_gradient != nullptr) {
        const P so_far = row == 0 ? zero : ploadu<P>(gain_gradient + i);
        pstoreu(gain_gradient + i, pmadd(above, ploadu<P>(unit + i), so_far));
      }
      pstoreu(g + i, pmul(above, ploadu<P>(state.gain + i)));
    });
    const float mean =
        sum(columns, [&]<class P>(P, std::int64_t i) { return ploadu<P>(g + i); }) / count;
    const float along = sum(columns,
                            [&]<class P>(P, std::int64_t i) {
                              return pmul(ploadu<P>(g + i), ploadu<P>(unit + i));
                            }) /
                        count;
    sweep(columns, [&]<class P>(P, std::int64_t i) {
      const P explained = pmadd(ploadu<P>(unit + i), pset1<P>(along), pset1<P>(mean));
      pstoreu(g + i,
              pmul(psub(ploadu<P>(g + i), explained), pset1<P>(state.inverse_deviation[row])));
    });
  }
}

/// `Plain` is Adam with no weight decay, which is worth a loop of its own.
template <bool Plain>
[[gnu::flatten, gnu::noinline]] void moment_sweep(const tandem::detail::Slots& arrays,
                                                  const tandem::detail::MomentStep& step) {
  sweep(arrays.size, [a = arrays, s = step]<class P>(P, std::int64_t i) {
    const auto all = [](float value) { return pset1<P>(value); };
    const P weight = ploadu<P>(a.weights + i);
    P change = ploadu<P>(a.gradients + i);
    if (!Plain) change = pmadd(all(s.coupled_decay), weight, change);
    P divisor = all(1);
    if (Plain || a.second != nullptr) {
      const P second = pmadd(pmul(all(s.second_gain), change), change,
                             pmul(all(s.second_decay), ploadu<P>(a.second + i)));
      pstoreu(a.second + i, second);
      divisor = pmadd(in_lanes(second, [](Widest wide) { return root_of(wide); }),
                      all(s.root_scale), all(s.epsilon));
    }
    if (!Plain && s.scale_first) change = pdiv(change, divisor);
    if (Plain || a.first != nullptr) {
      change = pmadd(all(s.first_gain), change, pmul(all(s.first_decay), ploadu<P>(a.first + i)));
      pstoreu(a.first + i, change);
    }
    if (Plain || !s.scale_first) change = pdiv(change, divisor);
    pstoreu(a.weights + i, pmadd(all(-s.rate), change, Plain ? weight : pmul(all(s.keep), weight)));
  });
}

inline void moment_step(const tandem::detail::Slots& arrays,
                        const tandem::detail::MomentStep& step) {
  const bool plain = arrays.first != nullptr && arrays.second != nullptr && !step.scale_first &&
                     step.coupled_decay == 0 && step.keep == 1;
  (plain ? moment_sweep<true> : moment_sweep<false>)(arrays, step);
}

/// Through whole packets only, so that a value's result does not depend on its place.
template <class Function>
EIGEN_ALWAYS_INLINE void map_packets(std::int64_t size, float* values, const Function& function) {
  std::int64_t i = 0;
  for (; i + lanes<Widest> <= size; i += lanes<Widest>)
    pstoreu(values + i, function(ploadu<Widest>(values + i)));
  if (i == size) return;
  float rest[lanes<Widest>] = {};
  for (int j = 0; j < lanes<Widest> - 1; ++j) {
    if (i + j < size) rest[j] = values[i + j];
  }
  pstoreu(rest, function(ploadu<Widest>(rest)));
  for (int j = 0; j < lanes<Widest> - 1; ++j) {
    if (i + j < size) values[i + j] = rest[j];
  }
}

[[gnu::flatten]] inline void apply(tandem::detail::Function function, std::int64_t size,
                                   float* values) {
  using tandem::detail::Function;
  if (function == Function::exp) map_packets(size, values, [](Widest x) { return pexp(x); });
  if (function == Function::tanh) map_packets(size, values, [](Widest x) { return ptanh(x); });
  if (function != Function::log_tanh_slope) return;
  // 1 - tanh(x)^2 is 4 e / (1 + e)^2, with e = exp(-2 |x|).
  map_packets(size, values, [](Widest x) {
    const Widest exponent = pmul(pset1<Widest>(-2.0F), pabs(x));
    const Widest half_sum = pmadd(pexp(exponent), pset1<Widest>(0.5F), pset1<Widest>(0.5F));
    return pmadd(pset1<Widest>(-2.0F), plog(half_sum), exponent);
  });
}

[[gnu::flatten]] inline void mix(std::int64_t size, float* to, float to_weight, const float* from,
                                 float from_weight) {
  sweep(size, [=]<class P>(P, std::int64_t i) {
    pstoreu(to + i, pmadd(pset1<P>(from_weight), ploadu<P>(from + i),
                          pmul(pset1<P>(to_weight), ploadu<P>(to + i))));
  });
}

[[gnu::flatten]] inline double squared_norm(std::int64_t size, const float* values) {
  // Short runs are summed in floats and the runs in a double, which bounds the rounding error.
  constexpr int chains = 4;
  constexpr std::int64_t stride = std::int64_t{chains} * lanes<Widest>;
  double total = 0;
  std::int64_t i = 0;
  while (i + stride <= size) {
    Widest sums[chains];
    unroll<chains>([&](auto c) { sums[c] = pset1<Widest>(0.0F); });
    for (int round = 0; round < 16 && i + stride <= size; ++round, i += stride) {
      unroll<chains>([&](auto c) {
        const Widest value = ploadu<Widest>(values + i + c * lanes<Widest>);
        sums[c] = pmadd(value, value, sums[c]);
      });
    }
    total += predux(padd(padd(sums[0], sums[1]), padd(sums[2], sums[3])));
  }
  return total + sum(size - i, [&]<class P>(P, std::int64_t j) {
           const P value = ploadu<P>(values + i + j);
           return pmul(value, value);
         });
}

[[gnu::flatten]] inline double spin(std::int64_t count) {
  constexpr int chains = 12;
  // Opaque values keep the compiler from folding or dropping the loop.
  volatile float opaque = 0.5F;
  const Widest factor = pset1<Widest>(float{opaque});
  Widest chain[chains];
  unroll<chains>([&](auto i) { chain[i] = pset1<Widest>(float{opaque}); });
  const std::int64_t rounds = count / chains;
  for (std::int64_t round = 0; round < rounds; ++round) {
    unroll<chains>([&](auto i) { chain[i] = pmadd(chain[i], factor, factor); });
  }
  unroll<chains>([&](auto i) { opaque = predux(chain[i]); });
  return 2.0 * static_cast<double>(rounds * chains * lanes<Widest>);
}

}  // namespace Eigen::tandem_kernels
