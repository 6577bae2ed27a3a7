#pragma once

// Distributions over a bounded real, with the same functions as those in distributions.hpp.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "tandem/math/detail/gamma.hpp"
#include "tandem/math/distributions.hpp"

namespace tandem {

/// On [0, 1], with density proportional to x^(alpha - 1) (1 - x)^(beta - 1). Both are above 0.
class Beta {
 public:
  Beta(double alpha, double beta) : alpha_(alpha), beta_(beta) {}

  /// Never quite 0 or 1, where the log-probability may be infinite.
  float sample(Random& random) const {
    constexpr double margin = 1e-6;
    const double first = detail::gamma_variate(alpha_, random);
    const double total = first + detail::gamma_variate(beta_, random);
    return static_cast<float>(std::clamp(total == 0 ? mode() : first / total, margin, 1 - margin));
  }
  /// Where the density has no peak inside, the end at which it is higher; a half if neither is.
  float mode() const {
    if (alpha_ > 1 && beta_ > 1)
      return static_cast<float>((alpha_ - 1) / (alpha_ - 1 + (beta_ - 1)));
    if (alpha_ == beta_) return 0.5F;
    return alpha_ > beta_ ? 1 : 0;
  }

  float log_prob(float x) const {
    const auto term = [](double power, double log) { return power == 0 ? 0 : power * log; };
    return static_cast<float>(term(alpha_ - 1, std::log(double{x})) +
                              term(beta_ - 1, std::log1p(-double{x})) - log_area());
  }
  float entropy() const { return static_cast<float>(cross_entropy(*this)); }
  /// KL(this || other).
  float kl(const Beta& other) const {
    return static_cast<float>(cross_entropy(other) - cross_entropy(*this));
  }

  /// At alpha, then at beta.
  std::array<float, 2> gradient(float x, float log_prob_weight, float entropy_weight) const {
    const double sum = alpha_ + beta_;
    const double whole = detail::digamma(sum);
    const double sum_derivative = entropy_weight != 0 ? (sum - 2) * detail::trigamma(sum) : 0;
    const auto at = [&](double own, double log) {
      const double of_log_prob = log - detail::digamma(own) + whole;
      const double of_entropy =
          entropy_weight != 0 ? sum_derivative - (own - 1) * detail::trigamma(own) : 0;
      return static_cast<float>(log_prob_weight * of_log_prob + entropy_weight * of_entropy);
    };
    return {at(alpha_, std::log(double{x})), at(beta_, std::log1p(-double{x}))};
  }

 private:
  double log_area() const {
    return detail::log_gamma(alpha_) + detail::log_gamma(beta_) - detail::log_gamma(alpha_ + beta_);
  }
  double cross_entropy(const Beta& other) const {
    const double whole = detail::digamma(alpha_ + beta_);
    return other.log_area() - (other.alpha_ - 1) * (detail::digamma(alpha_) - whole) -
           (other.beta_ - 1) * (detail::digamma(beta_) - whole);
  }

  double alpha_;
  double beta_;
};

/// The tanh of a Gaussian. A float close to -1 or 1 no longer tells which value was squashed, so a
/// sample is that value `u` itself, and `squash` gives the action. Densities are of the action.
class SquashedGaussian {
 public:
  explicit SquashedGaussian(const Gaussian& inner) : inner_(inner) {}
  SquashedGaussian(float mean, float log_deviation) : inner_(mean, log_deviation) {}

  static float squash(float u) { return std::tanh(u); }

  float sample(Random& random) const { return inner_.sample(random); }
  /// The inner Gaussian's, which squashes to the median action.
  float mode() const { return inner_.mode(); }

  float log_prob(float u) const { return inner_.log_prob(u) - log_derivative(u); }
  /// There is no closed form. This estimate is unbiased when `u` is a sample.
  float entropy(float u) const { return inner_.entropy() + log_derivative(u); }
  /// KL(this || other), which squashing does not change.
  float kl(const SquashedGaussian& other) const { return inner_.kl(other.inner_); }

  /// At the mean, then at the log-deviation. For the entropy, `u` moves with both.
  std::array<float, 2> gradient(float u, float log_prob_weight, float entropy_weight) const {
    const auto [at_mean, at_log_deviation] = inner_.gradient(u, log_prob_weight, entropy_weight);
    const auto [by_mean, by_log_deviation] = through_sample(u, -2 * entropy_weight * squash(u));
    return {at_mean + by_mean, at_log_deviation + by_log_deviation};
  }

 private:
  /// log(1 - tanh(u)^2), in a form that stays finite.
  static float log_derivative(float u) {
    return 2 * (std::numbers::ln2_v<float> - u - detail::softplus(-2 * u));
  }
  std::array<float, 2> through_sample(float u, float at_u) const {
    return {at_u, at_u * (u - inner_.mode())};
  }

  Gaussian inner_;
};

}  // namespace tandem
