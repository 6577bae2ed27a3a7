#pragma once

// The gamma function's relatives, for arguments above 0. Each steps up to 8 by its recurrence and
// then uses its asymptotic series. std::lgamma is no use here, because it writes to a global.

#include <cmath>

#include "tandem/core/random.hpp"

namespace tandem::detail {

inline constexpr double series_start = 8;

/// A short sum of reciprocals, kept as one fraction because division is slow.
struct Reciprocals {
  double numerator = 0;
  double denominator = 1;

  void add(double x) {
    numerator = numerator * x + denominator;
    denominator *= x;
  }
  double sum() const { return numerator / denominator; }
};

inline double log_gamma(double x) {
  double product = 1;
  while (x < series_start) product *= x++;
  const double r = 1 / (x * x);
  return (x - 0.5) * std::log(x) - x + 0.91893853320467274 +
         (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / x - std::log(product);
}

inline double digamma(double x) {
  Reciprocals below;
  while (x < series_start) below.add(x++);
  const double r = 1 / (x * x);
  return std::log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r / 240))) -
         below.sum();
}

inline double trigamma(double x) {
  Reciprocals below;
  while (x < series_start) {
    below.add(x * x);
    ++x;
  }
  const double r = 1 / (x * x);
  return 1 / x + r / 2 + r / x * (1.0 / 6 - r * (1.0 / 30 - r * (1.0 / 42 - r / 30))) + below.sum();
}

/// A draw from the gamma distribution of scale 1 (Marsaglia and Tsang, 2000).
inline double gamma_variate(double shape, Random& random) {
  if (!std::isfinite(shape)) return shape;
  const double boost = shape < 1 ? std::pow(1 - random.uniform(), 1 / shape) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double x = random.normal();
    const double root = 1 + x / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v <= 0) continue;
    // The first test is a cheap bound on the second, and settles nine draws in ten.
    const double u = 1 - random.uniform();
    if (u < 1 - 0.0331 * (x * x) * (x * x) || std::log(u) <= x * x / 2 + d * (1 - v + std::log(v)))
      return boost * d * v;
  }
}

}  // namespace tandem::detail
