#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tandem/core/fields.hpp"

namespace tandem {

/// A value that moves from `from` to `to` over `steps` environment steps and then holds. A plain
/// number converts to a constant schedule.
class Schedule {
 public:
  static constexpr std::string_view shorthand = "from";

  Schedule(double constant = 0) : from_(constant), to_(constant) {}

  static Schedule linear(double from, double to, std::int64_t steps) {
    return {Curve::linear, from, to, steps};
  }
  /// Changes by the same factor each step. Both ends must be above 0.
  static Schedule exponential(double from, double to, std::int64_t steps) {
    return {Curve::exponential, from, to, steps};
  }
  /// Half a cosine wave: slow at both ends.
  static Schedule cosine(double from, double to, std::int64_t steps) {
    return {Curve::cosine, from, to, steps};
  }

  double at(std::int64_t step) const;

  /// `range` bounds both ends.
  void fields(Fields& table, Range range);

 private:
  enum class Curve : std::uint8_t { constant, linear, exponential, cosine };
  friend constexpr std::array<std::string_view, 4> names_of(Curve /*curve*/) {
    return {"constant", "linear", "exponential", "cosine"};
  }

  Schedule(Curve curve, double from, double to, std::int64_t steps);

  Curve curve_ = Curve::constant;
  double from_;
  double to_;
  std::int64_t steps_ = 0;
};

}  // namespace tandem
