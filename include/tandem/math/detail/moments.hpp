#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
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
  /// Of values whose distances from `centre` have that sum, and whose squares have that one. The
  /// centre has to be near them, such as one of their own.
  static Moments around(double centre, double count, double sum, double squares) {
    return {count, centre + sum / count, (std::max)(0.0, squares - sum * sum / count)};
  }
  /// Takes in another's values too (Chan et al., 1979). It has at least one.
  void merge(const Moments& other) {
    const double gap = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + gap * gap * count * share;
    mean += gap * share;
    count += other.count;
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
    if (count_++ == 0) {
      targets_.first = target;
      errors_.first = target - prediction;
    }
    targets_.add(target);
    errors_.add(target - prediction);
  }
  double value() const {
    const double spread = count_ > 0 ? targets_.moments(count_).squares : 0;
    return spread > 0 ? 1 - errors_.moments(count_).squares / spread : 0;
  }

 private:
  /// Unlike Welford's method, these need no division for each value.
  struct Sums {
    double first = 0;
    double sum = 0;
    double squares = 0;

    void add(double value) {
      sum += value - first;
      squares += (value - first) * (value - first);
    }
    Moments moments(double count) const { return Moments::around(first, count, sum, squares); }
  };

  double count_ = 0;
  Sums targets_;
  Sums errors_;
};

/// The sum of each value's `term`, in eight interleaved parts that a compiler can vectorise.
template <class Term>
double sum_of(std::span<const float> values, const Term& term) {
  std::array<double, 8> parts{};
  for (; values.size() >= parts.size(); values = values.subspan(parts.size())) {
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] += term(values[i]);
  }
  for (const float value : values) parts[0] += term(value);
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

/// Shifts and scales to mean 0 and unbiased deviation 1, together with any ranks' values. A single
/// value is left alone.
inline void standardize(std::span<float> values, Communicator* ranks = nullptr) {
  Moments all{.count = static_cast<double>(values.size())};
  all.mean = sum_of(values, [](double value) { return value; }) / (std::max)(all.count, 1.0);
  all.squares =
      sum_of(values, [mean = all.mean](double value) { return (value - mean) * (value - mean); });
  merge_over_ranks({&all, 1}, ranks);
  if (all.count < 2) return;
  const double scale = 1 / (std::sqrt(all.squares / (all.count - 1)) + 1e-8);
  for (float& value : values) value = static_cast<float>((value - all.mean) * scale);
}

}  // namespace tandem::detail
