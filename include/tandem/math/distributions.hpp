#pragma once

// Distributions over one element of an action. Each has sample, mode, log_prob, entropy and kl,
// and `gradient(x, log_prob_weight, entropy_weight)`: the gradient, at its parameters, of
// log_prob_weight * log_prob(x) + entropy_weight * entropy().

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "tandem/core/random.hpp"

namespace tandem {

namespace detail {

inline constexpr float half_log_two_pi = 0.91893853320467274F;

/// log(1 + exp(x)), without overflow.
inline float softplus(float x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }
inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

/// The index of the greatest legal value, the first of equals. An empty mask allows all.
inline Index masked_argmax(std::span<const float> values, std::span<const std::uint8_t> mask) {
  Index best = -1;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if ((mask.empty() || mask[i] != 0) && (best < 0 || values[i] > values[best])) best = i;
  }
  return best;
}

}  // namespace detail

/// 1 with probability sigmoid(logit), and otherwise 0.
class Bernoulli {
 public:
  explicit Bernoulli(float logit) : logit_(logit) {}

  float sample(Random& random) const { return random.uniform() < detail::sigmoid(logit_) ? 1 : 0; }
  float mode() const { return logit_ > 0 ? 1 : 0; }

  float log_prob(float x) const { return -detail::softplus(x != 0 ? -logit_ : logit_); }
  float entropy() const { return cross_entropy(*this); }
  /// KL(this || other).
  float kl(const Bernoulli& other) const { return cross_entropy(other) - entropy(); }

  /// At the logit.
  float gradient(float x, float log_prob_weight, float entropy_weight) const {
    const float p = detail::sigmoid(logit_);
    return log_prob_weight * (x - p) - entropy_weight * logit_ * p * (1 - p);
  }

 private:
  float cross_entropy(const Bernoulli& other) const {
    return -detail::sigmoid(logit_) * other.log_prob(1) -
           detail::sigmoid(-logit_) * other.log_prob(0);
  }

  float logit_;
};

/// One of several choices, numbered from 0, with probabilities softmax(logits). Choices whose
/// `mask` byte is 0 have probability 0; at least one must remain. It refers to both spans.
class Categorical {
 public:
  explicit Categorical(std::span<const float> logits, std::span<const std::uint8_t> mask = {})
      : logits_(logits), mask_(mask), mode_(detail::masked_argmax(logits, mask)) {
    float total = 0;
    each([&](Index i) { total += i == mode_ ? 1 : std::exp(logits_[i] - logits_[mode_]); });
    log_total_ = std::log(total);
  }

  float sample(Random& random) const {
    double left = random.uniform();
    for (Index i = 0; i < std::ssize(logits_); ++i) {
      if (!legal(i)) continue;
      left -= std::exp(log_prob_at(i));
      if (left < 0) return static_cast<float>(i);
    }
    return mode();  // Rounding left a sliver over.
  }
  float mode() const { return static_cast<float>(mode_); }

  float log_prob(float x) const {
    const auto i = static_cast<Index>(x);
    return legal(i) ? log_prob_at(i) : -std::numeric_limits<float>::infinity();
  }
  float entropy() const {
    float total = 0;
    each([&](Index i) { total -= std::exp(log_prob_at(i)) * log_prob_at(i); });
    return total;
  }
  /// KL(this || other).
  float kl(const Categorical& other) const {
    float total = 0;
    each([&](Index i) {
      total += std::exp(log_prob_at(i)) * (log_prob_at(i) - other.log_prob(static_cast<float>(i)));
    });
    return total;
  }

  /// Writes the gradient at the logits to `out`.
  void gradient(float x, float log_prob_weight, float entropy_weight, std::span<float> out) const {
    const float spread = entropy_weight != 0 ? entropy() : 0;
    for (float& value : out) value = 0;
    each([&](Index i) {
      const float log_p = log_prob_at(i);
      out[i] = -std::exp(log_p) * (log_prob_weight + entropy_weight * (log_p + spread));
    });
    out[static_cast<Index>(x)] += log_prob_weight;
  }

 private:
  bool legal(Index i) const { return mask_.empty() || mask_[i] != 0; }
  float log_prob_at(Index i) const { return logits_[i] - logits_[mode_] - log_total_; }
  template <class Body>
  void each(const Body& body) const {
    for (Index i = 0; i < std::ssize(logits_); ++i) {
      if (legal(i)) body(i);
    }
  }

  std::span<const float> logits_;
  std::span<const std::uint8_t> mask_;
  Index mode_;
  float log_total_ = 0;
};

/// The normal distribution with deviation exp(log_deviation).
class Gaussian {
 public:
  Gaussian(float mean, float log_deviation)
      : mean_(mean), log_deviation_(log_deviation), deviation_(std::exp(log_deviation)) {}

  /// The same spread around another mean.
  Gaussian moved_to(float mean) const {
    Gaussian moved = *this;
    moved.mean_ = mean;
    return moved;
  }

  float sample(Random& random) const {
    return mean_ + deviation_ * static_cast<float>(random.normal());
  }
  float mode() const { return mean_; }

  float log_prob(float x) const {
    const float z = (x - mean_) / deviation_;
    return -z * z / 2 - log_deviation_ - detail::half_log_two_pi;
  }
  float entropy() const { return 0.5F + detail::half_log_two_pi + log_deviation_; }
  /// KL(this || other).
  float kl(const Gaussian& other) const {
    const float ratio = deviation_ / other.deviation_;
    const float shift = (mean_ - other.mean_) / other.deviation_;
    return (ratio * ratio + shift * shift - 1) / 2 + other.log_deviation_ - log_deviation_;
  }

  /// At the mean, then at the log-deviation.
  std::array<float, 2> gradient(float x, float log_prob_weight, float entropy_weight) const {
    const float z = (x - mean_) / deviation_;
    return {log_prob_weight * z / deviation_, log_prob_weight * (z * z - 1) + entropy_weight};
  }

 private:
  float mean_;
  float log_deviation_;
  float deviation_;
};

}  // namespace tandem
