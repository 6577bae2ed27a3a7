#pragma once

// Each family works on one packet of rows. A row's result does not depend on its neighbours, so an
// action has the same log-probability when it is drawn and when it is learned from.

#include "math/distribution_kernels.hpp"
#include "math/kernels/lanewise.hpp"

namespace tandem::detail::TANDEM_SET {

inline constexpr float half_log_two_pi = 0.91893853320467274F;

/// One packet of a head's rows.
struct HeadRows {
  const HeadBatch& head;
  std::int64_t first;

  EIGEN_ALWAYS_INLINE std::int64_t place(std::int64_t line) const {
    return line * head.stride + first;
  }
  EIGEN_ALWAYS_INLINE Wide output(std::int64_t line = 0) const {
    return Wide::at(head.outputs + place(line));
  }
  EIGEN_ALWAYS_INLINE Wide raw() const { return Wide::at(head.raw + first); }
  EIGEN_ALWAYS_INLINE Wide kept(std::int64_t line) const {
    return Wide::at(head.kept + place(line));
  }
  EIGEN_ALWAYS_INLINE void keep(std::int64_t line, Wide value) const {
    value.store(head.kept + place(line));
  }
};

/// A loss's weights on a packet of rows, and where their gradient goes.
struct HeadGradient {
  Wide log_prob;
  Wide entropy;
  bool has_entropy;
  float* at_outputs;
  std::int64_t stride;

  EIGEN_ALWAYS_INLINE void set(std::int64_t line, Wide value) const {
    value.store(at_outputs + line * stride);
  }
};

struct BernoulliRows : HeadRows {
  enum Line : std::uint8_t { probability, tail };

  void prepare() const {
    const Softplus softplus(output());
    keep(probability, softplus.slope);
    keep(tail, softplus.tail);
  }
  Wide log_prob() const {
    return -(greater_of(if_positive(abs(raw()), -output(), output()), 0.0F) + kept(tail));
  }
  Wide entropy() const {
    const Wide small = exp(-abs(output()));
    return kept(tail) + abs(output()) * small / (1.0F + small);
  }
  Wide gradient(const HeadGradient& weights) const {
    const Wide p = kept(probability);
    weights.set(0, weights.log_prob * (raw() - p) - weights.entropy * output() * p * (1.0F - p));
    return 0.0F;
  }
};

/// It keeps each choice's probability, then their logarithms, and then the entropy. A choice that
/// is masked out has 0 for both.
struct CategoricalRows : HeadRows {
  Wide if_legal(std::int64_t choice, Wide value, Wide other) const {
    return head.legal != nullptr ? if_positive(Wide::at(head.legal + place(choice)), value, other)
                                 : value;
  }
  Wide if_chosen(std::int64_t choice, Wide value, Wide other) const {
    const Wide past = raw() - static_cast<float>(choice);
    return if_positive(-past, other, if_positive(1.0F - past, value, other));
  }

  void prepare() const {
    const std::int64_t width = head.width;
    Wide greatest = -builtin::infinity;
    for (std::int64_t i = 0; i < width; ++i)
      greatest = greater_of(if_legal(i, output(i), greatest), greatest);
    Wide total = 0.0F;
    for (std::int64_t i = 0; i < width; ++i) {
      const Wide share = if_legal(i, exp(if_legal(i, output(i) - greatest, 0.0F)), 0.0F);
      keep(i, share);
      total = total + share;
    }
    const Wide scale = 1.0F / total;
    const Wide log_total = log(total);
    for (std::int64_t i = 0; i < width; ++i) {
      keep(i, kept(i) * scale);
      keep(width + i, if_legal(i, output(i) - greatest - log_total, 0.0F));
    }
  }
  Wide log_prob() const {
    Wide found = 0.0F;
    for (std::int64_t i = 0; i < head.width; ++i)
      found = if_chosen(i, if_legal(i, kept(head.width + i), -builtin::infinity), found);
    return found;
  }
  Wide entropy() const {
    Wide total = 0.0F;
    for (std::int64_t i = 0; i < head.width; ++i) total = total - kept(i) * kept(head.width + i);
    keep(2 * head.width, total);
    return total;
  }
  Wide gradient(const HeadGradient& weights) const {
    for (std::int64_t i = 0; i < head.width; ++i) {
      Wide pull = weights.log_prob;
      if (weights.has_entropy)
        pull = pull + weights.entropy * (kept(head.width + i) + kept(2 * head.width));
      weights.set(i, if_chosen(i, weights.log_prob, 0.0F) - kept(i) * pull);
    }
    return 0.0F;
  }
};

struct GaussianRows : HeadRows {
  Wide standardized() const { return (raw() - output()) * head.inverse_deviation; }

  void prepare() const {}
  Wide log_prob() const {
    const Wide z = standardized();
    return -0.5F * z * z - (head.log_deviation + half_log_two_pi);
  }
  Wide entropy() const { return 0.5F + half_log_two_pi + head.log_deviation; }
  /// `at_sample` is a gradient at the action, which moves with the mean and the deviation.
  Wide gradient(const HeadGradient& weights, Wide at_sample = 0.0F) const {
    const Wide z = standardized();
    weights.set(0, weights.log_prob * z * head.inverse_deviation + at_sample);
    return weights.log_prob * (z * z - 1.0F) + weights.entropy + at_sample * (raw() - output());
  }
};

/// The action that was taken serves as the sample for the entropy.
struct SquashedRows : GaussianRows {
  Wide log_prob() const {
    // log(1 - tanh(u)^2), in a form that stays finite.
    const Wide size = abs(raw());
    keep(0, 2.0F * (0.693147181F - size - log_one_plus(exp(-2.0F * size))));
    return GaussianRows::log_prob() - kept(0);
  }
  Wide entropy() const { return GaussianRows::entropy() + kept(0); }
  Wide gradient(const HeadGradient& weights) const {
    return GaussianRows::gradient(
        weights, weights.has_entropy ? -2.0F * weights.entropy * tanh(raw()) : 0.0F);
  }
};

/// With Stirling's terms cancelled by hand, s = a + b, and m for `log_gamma_rest`, the log-density
/// is
///
///     (a - 1) log(x s / a) + (b - 1) log((1 - x) s / b) + height
///     height = log(s sqrt(1 / a + 1 / b)) - log(2 pi) / 2 + m(s) - m(a) - m(b)
///
/// So floats are enough, where the log-gammas of a narrow Beta would leave none of its digits.
struct BetaRows : HeadRows {
  /// A pair of lines has alpha's number, and then beta's.
  enum Line : std::uint8_t { excess = 0, slope = 2, score = 4, height = 6 };

  /// 1 / a, 1 / b and 1 / s.
  struct Inverses {
    Wide own[2];
    Wide of_sum;
  };
  Wide shape(int which) const { return kept(excess + which) + 1.0F; }
  Inverses inverses() const {
    return {{1.0F / shape(0), 1.0F / shape(1)}, 1.0F / (shape(0) + shape(1))};
  }

  /// The logarithm of `whole`, which is also 1 + `step`. Near 1 the step has more of its digits.
  static Wide log_of(Wide whole, Wide step) {
    const Wide near = 0.5F - abs(step);
    const Wide rounded = 1.0F + step;
    return log(if_positive(near, rounded, whole)) +
           if_positive(near, step - (rounded - 1.0F), 0.0F);
  }

  void prepare() const {
    for (int which = 0; which < 2; ++which) {
      const Softplus softplus(output(which));
      keep(excess + which, softplus.value);
      keep(slope + which, softplus.slope);
    }
  }
  Wide log_prob() const {
    const Wide x = raw();
    const Wide sum = shape(0) + shape(1);
    const Inverses r = inverses();
    const Wide off_mean = x * shape(1) - (1.0F - x) * shape(0);
    keep(score, log_of(x * (sum * r.own[0]), off_mean * r.own[0]));
    keep(score + 1, log_of((1.0F - x) * (sum * r.own[1]), -off_mean * r.own[1]));
    Wide total = log(sum * sqrt(r.own[0] + r.own[1])) - half_log_two_pi + log_gamma_rest(r.of_sum) -
                 log_gamma_rest(r.own[0]) - log_gamma_rest(r.own[1]);
    keep(height, total);
    for (int which = 0; which < 2; ++which)
      total = total +
              kept(excess + which) * if_positive(kept(excess + which), kept(score + which), 0.0F);
    return total;
  }
  /// It also completes each `score`, the log-probability's derivative, which has the same digammas.
  Wide entropy() const {
    const Inverses r = inverses();
    const Wide of_sum = digamma_rest(r.of_sum);
    Wide total = -kept(height);
    for (int which = 0; which < 2; ++which) {
      const Wide gap = digamma_rest(r.own[which]) - of_sum;
      keep(score + which, kept(score + which) + gap);
      total = total + kept(excess + which) * gap;
    }
    return total;
  }
  Wide gradient(const HeadGradient& weights) const {
    Wide at_shape[] = {weights.log_prob * kept(score), weights.log_prob * kept(score + 1)};
    if (weights.has_entropy) {
      // (z - k) trigamma(z) - 1
      const auto term = [](Wide r, float k) {
        const Wide rest = trigamma_rest(r);
        return rest - k * r * (1.0F + rest);
      };
      const Inverses r = inverses();
      const Wide of_sum = term(r.of_sum, 2);
      for (int which = 0; which < 2; ++which)
        at_shape[which] = at_shape[which] + weights.entropy * (of_sum - term(r.own[which], 1));
    }
    for (int which = 0; which < 2; ++which)
      weights.set(which, at_shape[which] * kept(slope + which));
    return 0.0F;
  }
};

template <class Rows, class Body>
EIGEN_ALWAYS_INLINE void each_packet(const HeadBatch& given, const Body& body) {
  const HeadBatch head = given;
  for (std::int64_t first = 0; first < head.rows; first += lanes<Widest>)
    body(Rows{HeadRows{head, first}});
}

template <class Rows>
TANDEM_DETAIL_FLATTEN void prepare_head(const HeadBatch& head) {
  each_packet<Rows>(head, [](const Rows& rows) { rows.prepare(); });
}

/// In two sweeps, whose shorter bodies let the processor overlap neighbouring packets.
template <class Rows>
TANDEM_DETAIL_FLATTEN void score_head(const HeadBatch& head, float* log_probs, float* entropies) {
  each_packet<Rows>(head,
                    [&](const Rows& rows) { add_at(log_probs + rows.first, rows.log_prob()); });
  if (entropies == nullptr) return;
  each_packet<Rows>(head,
                    [&](const Rows& rows) { add_at(entropies + rows.first, rows.entropy()); });
}

template <class Rows>
TANDEM_DETAIL_FLATTEN float head_gradient(const HeadBatch& head, const float* log_prob_weights,
                                          const float* entropy_weights, float* at_outputs) {
  const bool has_entropy = entropy_weights != nullptr;
  Wide at_deviation = 0.0F;
  each_packet<Rows>(head, [&](const Rows& rows) {
    at_deviation =
        at_deviation + rows.gradient({Wide::at(log_prob_weights + rows.first),
                                      has_entropy ? Wide::at(entropy_weights + rows.first) : 0.0F,
                                      has_entropy, at_outputs + rows.first, head.stride});
  });
  return simd::sum(at_deviation.packet);
}

template <class Rows>
inline constexpr FamilyKernels family{prepare_head<Rows>, score_head<Rows>, head_gradient<Rows>};

}  // namespace tandem::detail::TANDEM_SET
