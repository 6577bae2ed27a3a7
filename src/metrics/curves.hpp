#pragma once

// Metrics, thinned out to what a chart can show.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tandem::detail {

/// A value with a band around it.
struct CurvePoint {
  double step = 0;
  double value = 0;
  double low = 0;
  double high = 0;
};
using Curve = std::vector<CurvePoint>;

struct RunCurves {
  std::int64_t last_step = 0;
  /// A point is the mean of some rows, with their range. What is not finite is left out.
  std::map<std::string, Curve> by_name{};
};

/// Holds no more than twice `points` of each metric, however long the file is. It may be missing.
RunCurves read_curves(const std::filesystem::path& path, std::size_t points);

/// The median and the quartiles, at each step of the longest, over those that cover it.
Curve median_curve(const std::vector<const Curve*>& curves);

}  // namespace tandem::detail
