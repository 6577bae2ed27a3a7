#include "tandem/core/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tandem {

Schedule::Schedule(Curve curve, double from, double to, std::int64_t steps)
    : curve_(curve), from_(from), to_(to), steps_(steps) {
  detail::FieldVisitor().add("schedule", *this, {});
}

double Schedule::at(std::int64_t step) const {
  if (step >= steps_) return to_;
  const double done =
      static_cast<double>(std::max<std::int64_t>(step, 0)) / static_cast<double>(steps_);
  switch (curve_) {
    case Curve::exponential:
      return from_ * std::pow(to_ / from_, done);
    case Curve::cosine:
      return std::lerp(from_, to_, (1 - std::cos(std::numbers::pi * done)) / 2);
    default:
      return std::lerp(from_, to_, done);
  }
}

void Schedule::fields(Fields& table, Range range) {
  // A schedule is read whole: nothing of the default that it replaces carries over.
  if (detail::is_reading(table)) curve_ = Curve::constant;
  if (detail::is_reading(table) || curve_ != Curve::constant)
    table.add("type", curve_, "The curve.");
  const auto unless_reading = [&](auto value) {
    return detail::is_reading(table) ? std::nullopt : std::optional(value);
  };
  auto from = unless_reading(from_);
  auto to = unless_reading(to_);
  auto steps = unless_reading(steps_);

  table.add("from", from, "The first value.", range);
  if (curve_ == Curve::constant) {
    if (!from) table.refuse("needs a number, or 'type', 'from', 'to' and 'steps'");
    if (detail::is_reading(table)) {
      table.add("to", to, {}, range);
      if (to) table.refuse("has a 'to', so it needs a 'type' other than constant, such as linear");
    }
    *this = Schedule(*from);
    return;
  }
  table.add("to", to, "The last value.", range);
  table.add("steps", steps, "Environment steps between the two.", Range::at_least(1));
  if (detail::is_reading(table)) {
    std::optional<double> share;
    table.add("share", share, "The duration as a share of the run.", Range::share());
    if (share && steps) table.refuse("has both 'steps' and 'share'; keep one");
    if (share) {
      const auto total = detail::visitor_of(table).run_steps();
      if (!total) table.refuse("has a 'share' of the run, but the config has no 'steps'");
      steps = std::max<std::int64_t>(1, std::llround(*share * static_cast<double>(*total)));
    }
  }
  if (!from || !to || !steps) table.refuse("needs 'from', 'to', and 'steps' or 'share'");
  if (curve_ == Curve::exponential && (*from <= 0 || *to <= 0)) {
    table.refuse("is exponential, so 'from' and 'to' must be above 0");
  }
  from_ = *from;
  to_ = *to;
  steps_ = *steps;
}

}  // namespace tandem
