#include "tandem/core/fields.hpp"

#include <algorithm>
#include <cmath>

namespace tandem {

void Fields::refuse(std::string_view problem) const {
  const auto& visitor = static_cast<const detail::FieldVisitor&>(*this);
  const std::string& path = visitor.path_;
  detail::refuse(path.empty() ? "the config" : path, " ", problem, visitor.place(path));
}

namespace detail {

std::string describe(Range range) {
  std::string rule;
  if (std::isfinite(range.low)) rule = text(range.includes_low ? "at least " : "above ", range.low);
  if (std::isfinite(range.high))
    rule +=
        text(rule.empty() ? "" : " and ", range.includes_high ? "at most " : "below ", range.high);
  return rule;
}

std::any FieldVisitor::part(std::string_view kind, std::string_view name) const {
  refuse(text("names the ", kind, " '", name, "', but no registry is at hand"));
}

void FieldVisitor::require(double value, Range range) const {
  if ((range.includes_low ? value >= range.low : value > range.low) &&
      (range.includes_high ? value <= range.high : value < range.high)) {
    return;
  }
  std::string rule = describe(range);
  if (!std::isfinite(value)) rule = rule.empty() ? "finite" : "finite and " + rule;
  refuse(text("is ", value, ", but must be ", rule));
}

void FieldVisitor::visit_float(float& value, Range range) {
  double wide = value;
  real(wide);
  if (std::isfinite(wide) && std::abs(wide) > std::numeric_limits<float>::max())
    refuse(text("is ", wide, ", which does not fit a float"));
  value = static_cast<float>(wide);
  // The bounds are rounded alike, so that 0.1F is at most 0.1.
  for (double* bound : {&range.low, &range.high}) {
    if (static_cast<float>(*bound) == value) *bound = value;
  }
  require(value, range);
}

std::size_t FieldVisitor::choose(std::size_t current, std::span<const std::string_view> names) {
  std::string name = current < names.size() ? std::string(names[current]) : text(current);
  string(name);
  const auto found =
      std::ranges::find_if(names, [&](std::string_view known) { return same_name(known, name); });
  if (found == names.end()) {
    refuse("has the " + unknown_name("value", name, {names.begin(), names.end()}));
  }
  return found - names.begin();
}

}  // namespace detail
}  // namespace tandem
