#include "metrics/curves.hpp"

#include <algorithm>
#include <cmath>

#include "metrics/metrics_csv.hpp"
#include "tandem/math/detail/statistics.hpp"

namespace tandem::detail {
namespace {

/// Puts equal numbers of rows in each point, and doubles that number whenever there are too many.
class Thinner {
 public:
  void add(double step, double value, std::size_t most) {
    if (last_rows_ == rows_each_ && curve_.size() >= most) halve();
    const CurvePoint row{step, value, value, value};
    if (curve_.empty() || last_rows_ == rows_each_) {
      curve_.push_back(row);
      last_rows_ = 1;
    } else {
      curve_.back() = blend(curve_.back(), row, 1 / static_cast<double>(++last_rows_));
    }
  }
  const Curve& curve() const { return curve_; }

 private:
  static CurvePoint blend(const CurvePoint& one, const CurvePoint& other, double share) {
    return {one.step + share * (other.step - one.step),
            (1 - share) * one.value + share * other.value, std::min(one.low, other.low),
            std::max(one.high, other.high)};
  }

  /// There is an even number of points.
  void halve() {
    for (std::size_t i = 0; i < curve_.size() / 2; ++i)
      curve_[i] = blend(curve_[2 * i], curve_[2 * i + 1], 0.5);
    curve_.resize(curve_.size() / 2);
    last_rows_ = rows_each_ *= 2;
  }

  Curve curve_;
  std::int64_t rows_each_ = 1;
  std::int64_t last_rows_ = 0;
};

}  // namespace

RunCurves read_curves(const std::filesystem::path& path, std::size_t points) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return {};
  CsvReader reader(path);
  std::vector<Thinner> thinners(reader.names().size());
  RunCurves made;
  while (reader.next()) {
    made.last_step = reader.step();
    for (std::size_t i = 0; i < thinners.size(); ++i) {
      if (std::isfinite(reader.values()[i]))
        thinners[i].add(static_cast<double>(reader.step()), reader.values()[i], 2 * points);
    }
  }
  for (std::size_t i = 0; i < thinners.size(); ++i) {
    if (!thinners[i].curve().empty()) made.by_name[reader.names()[i]] = thinners[i].curve();
  }
  return made;
}

Curve median_curve(const std::vector<const Curve*>& curves) {
  Curve made = **std::ranges::max_element(
      curves, {}, [](const Curve* curve) { return curve->back().step - curve->front().step; });
  for (CurvePoint& point : made) {
    std::vector<double> values;
    for (const Curve* curve : curves) {
      // Seeds seldom write at quite the same steps, so each reaches a little beyond its ends.
      const double reach =
          (curve->back().step - curve->front().step) / static_cast<double>(2 * curve->size());
      if (point.step < curve->front().step - reach || point.step > curve->back().step + reach)
        continue;
      const auto after = std::ranges::lower_bound(*curve, point.step, {}, &CurvePoint::step);
      if (after == curve->begin() || after == curve->end()) {
        values.push_back((after == curve->begin() ? curve->front() : curve->back()).value);
        continue;
      }
      const CurvePoint& before = *std::prev(after);
      values.push_back(std::lerp(before.value, after->value,
                                 (point.step - before.step) / (after->step - before.step)));
    }
    std::ranges::sort(values);
    point = {point.step, quantile(values, 0.5), quantile(values, 0.25), quantile(values, 0.75)};
  }
  return made;
}

}  // namespace tandem::detail
