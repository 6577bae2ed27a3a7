#pragma once

// Attention within a short list of entities. Those that are absent cost nothing.

#include "math/kernels/elementwise.hpp"
#include "math/layer_kernels.hpp"

namespace tandem::detail::TANDEM_SET {

/// One entity's query in one head. Its offsets hold for the input and for the input's gradient.
struct Query {
  const AttentionStep& step;
  /// Of a head.
  std::int64_t size;
  std::int64_t entity;
  std::int64_t head;

  EIGEN_ALWAYS_INLINE std::int64_t own() const { return entity * 3 * step.width + head * size; }
  EIGEN_ALWAYS_INLINE std::int64_t key(std::int64_t other) const {
    return (other * 3 + 1) * step.width + head * size;
  }
  EIGEN_ALWAYS_INLINE std::int64_t value(std::int64_t other) const {
    return key(other) + step.width;
  }
  EIGEN_ALWAYS_INLINE std::int64_t output() const { return entity * step.width + head * size; }
  EIGEN_ALWAYS_INLINE float* shares() const {
    return step.shares + (entity * step.heads + head) * step.entities;
  }

  template <class Body>
  EIGEN_ALWAYS_INLINE void each_other(const Body& body) const {
    for (std::int64_t other = 0; other < step.entities; ++other) {
      if (step.present[other] != 0) body(other);
    }
  }
  EIGEN_ALWAYS_INLINE float dot(const float* a, const float* b) const {
    float total = 0;
    sweep_short(size, [&]<class P>(P, std::int64_t i) {
      total += simd::sum(simd::multiply(simd::load<P>(a + i), simd::load<P>(b + i)));
    });
    return total;
  }
  /// Adds the others' keys or values, from the first entity's at `first`, each times its weight.
  EIGEN_ALWAYS_INLINE void gather(const float* weights, const float* first, float* to) const {
    sweep_short(size, [&]<class P>(P total, std::int64_t i) {
      each_other([&](std::int64_t other) {
        total = simd::multiply_add(simd::broadcast<P>(weights[other]),
                                   simd::load<P>(first + other * 3 * step.width + i), total);
      });
      add_to(to + i, total);
    });
  }
  /// The reverse: adds `from`, times each weight, to the others' places.
  EIGEN_ALWAYS_INLINE void scatter(const float* weights, const float* from, float* first) const {
    sweep_short(size, [&]<class P>(P, std::int64_t i) {
      const P part = simd::load<P>(from + i);
      each_other([&](std::int64_t other) {
        add_to(first + other * 3 * step.width + i,
               simd::multiply(simd::broadcast<P>(weights[other]), part));
      });
    });
  }
};

template <class Body>
EIGEN_ALWAYS_INLINE void each_query(const AttentionStep& step, const Body& body) {
  const std::int64_t size = step.width / step.heads;
  const float scale = 1 / builtin::sqrt(static_cast<float>(size));
  for (std::int64_t entity = 0; entity < step.entities; ++entity) {
    for (std::int64_t head = 0; head < step.heads && step.present[entity] != 0; ++head)
      body(Query{step, size, entity, head}, scale);
  }
}

TANDEM_DETAIL_FLATTEN inline void attend(const AttentionStep& given, float* out) {
  const AttentionStep step = given;
  sweep(step.entities * step.width, [&](auto zero, std::int64_t i) { simd::store(out + i, zero); });
  each_query(step, [&](const Query& query, float scale) {
    float* const shares = query.shares();
    for (std::int64_t other = 0; other < step.entities; ++other) shares[other] = 0;
    float best = -builtin::infinity;
    query.each_other([&](std::int64_t other) {
      shares[other] = scale * query.dot(step.input + query.own(), step.input + query.key(other));
      best = shares[other] > best ? shares[other] : best;
    });
    map_packets(step.entities, shares, [&](Widest x) {
      return simd::exp(simd::subtract(x, simd::broadcast<Widest>(best)));
    });
    float total = 0;
    query.each_other([&](std::int64_t other) { total += shares[other]; });
    query.each_other([&, inverse = 1 / total](std::int64_t other) { shares[other] *= inverse; });
    query.gather(shares, step.input + query.value(0), out + query.output());
  });
}

TANDEM_DETAIL_FLATTEN inline void attend_backward(const AttentionStep& given, const float* above,
                                                  float* below, float* at_scores) {
  const AttentionStep step = given;
  each_query(step, [&](const Query& query, float scale) {
    const float* const shares = query.shares();
    float mean = 0;
    query.each_other([&](std::int64_t other) {
      at_scores[other] = query.dot(above + query.output(), step.input + query.value(other));
      mean += shares[other] * at_scores[other];
    });
    query.each_other([&](std::int64_t other) {
      at_scores[other] = scale * shares[other] * (at_scores[other] - mean);
    });
    query.scatter(shares, above + query.output(), below + query.value(0));
    query.scatter(at_scores, step.input + query.own(), below + query.key(0));
    query.gather(at_scores, step.input + query.key(0), below + query.own());
  });
}

}  // namespace tandem::detail::TANDEM_SET
