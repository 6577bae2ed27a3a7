#pragma once

#include <cmath>
#include <span>

#include "tandem/core/detail/archive.hpp"
#include "tandem/core/detail/communicator.hpp"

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

/// Makes each the moments of all the values that the ranks' ones hold between them.
inline void merge_over_ranks(std::span<Moments> all, Communicator* ranks) {
  if (ranks == nullptr || all.empty()) return;
  std::vector<double> sums;
  for (const Moments& own : all) sums.insert(sums.end(), {own.count, own.count * own.mean});
  ranks->all_reduce(std::span(sums));
  std::vector<double> squares(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double mean = sums[2 * i] > 0 ? sums[2 * i + 1] / sums[2 * i] : 0;
    squares[i] = all[i].squares + all[i].count * (all[i].mean - mean) * (all[i].mean - mean);
    all[i] = {sums[2 * i], mean};
  }
  ranks->all_reduce(std::span(squares));
  for (std::size_t i = 0; i < all.size(); ++i) all[i].squares = squares[i];
}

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

/// Shifts and scales to mean 0 and unbiased deviation 1, together with any ranks' values. A single
/// value is left alone.
inline void standardize(std::span<float> values, Communicator* ranks = nullptr) {
  Moments all{.count = static_cast<double>(values.size())};
  for (const float value : values) all.mean += value;
  all.mean /= (std::max)(all.count, 1.0);
  for (const float value : values) all.squares += (value - all.mean) * (value - all.mean);
  merge_over_ranks({&all, 1}, ranks);
  if (all.count < 2) return;
  const double scale = 1 / (std::sqrt(all.squares / (all.count - 1)) + 1e-8);
  for (float& value : values) value = static_cast<float>((value - all.mean) * scale);
}

}  // namespace tandem::detail
