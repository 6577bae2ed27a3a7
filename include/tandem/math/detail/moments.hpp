#pragma once

#include <cmath>
#include <span>

#include "tandem/core/detail/archive.hpp"

namespace tandem::detail {

/// A running mean and variance (Welford's method), in doubles so that no count overflows and a
/// large constant leaves no rounding noise in the variance.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(double value) {
    count += 1;
    const double before = value - mean;
    mean += before / count;
    squares += before * (value - mean);
  }
  double variance() const { return count > 0 ? squares / count : 0; }

  void persist(Archive& archive) {
    archive.add("count", count);
    archive.add("mean", mean);
    archive.add("squares", squares);
  }
};

/// How much of the targets' variance the predictions explain: 1 at best, and 0 if there is none.
class ExplainedVariance {
 public:
  void add(double prediction, double target) {
    targets_.add(target);
    errors_.add(target - prediction);
  }
  double value() const { return targets_.squares > 0 ? 1 - errors_.squares / targets_.squares : 0; }

 private:
  Moments targets_;
  Moments errors_;
};

/// Shifts and scales to mean 0 and unbiased deviation 1. A single value is left alone.
inline void standardize(std::span<float> values) {
  if (values.size() < 2) return;
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (const float value : values) mean += value;
  mean /= count;
  double squares = 0;
  for (const float value : values) squares += (value - mean) * (value - mean);
  const double scale = 1 / (std::sqrt(squares / (count - 1)) + 1e-8);
  for (float& value : values) value = static_cast<float>((value - mean) * scale);
}

}  // namespace tandem::detail
