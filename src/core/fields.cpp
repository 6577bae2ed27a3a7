#include "tandem/core/fields.hpp"

#include <algorithm>
#include <cmath>

namespace tandem {

void Fields::refuse(std::string_view problem) const {
  detail::refuse(path_.empty() ? "the config" : path_, " ", problem, place(path_));
}

std::any Fields::part(std::string_view kind, std::string_view name) const {
  refuse(detail::text("names the ", kind, " '", name, "', but no registry is at hand"));
}

void Fields::require(double value, Range range) const {
  if ((range.includes_low ? value >= range.low : value > range.low) &&
      (range.includes_high ? value <= range.high : value < range.high)) {
    return;
  }
  std::string rule;
  if (std::isfinite(range.low)) {
    rule = detail::text(range.includes_low ? "at least " : "above ", range.low);
  }
  if (std::isfinite(range.high)) {
    rule += detail::text(rule.empty() ? "" : " and ", range.includes_high ? "at most " : "below ",
                         range.high);
  }
  if (!std::isfinite(value)) rule = rule.empty() ? "finite" : "finite and " + rule;
  refuse(detail::text("is ", value, ", but must be ", rule));
}

std::size_t Fields::choose(std::size_t current, std::span<const std::string_view> names) {
  std::string name = current < names.size() ? std::string(names[current]) : detail::text(current);
  string(name);
  const auto found = std::ranges::find_if(
      names, [&](std::string_view known) { return detail::same_name(known, name); });
  if (found == names.end()) {
    refuse("has the " + detail::unknown_name("value", name, {names.begin(), names.end()}));
  }
  return found - names.begin();
}

}  // namespace tandem
