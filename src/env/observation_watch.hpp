#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "tandem/core/space.hpp"

namespace tandem::detail {

/// Finds in a series of observations what is allowed, but usually a mistake.
class ObservationWatch {
 public:
  explicit ObservationWatch(Space space) : space_(std::move(space)) {}

  bool has_seen() const { return !first_seen_.empty(); }

  void add(std::span<const float> observation) {
    constexpr float large = 1000;
    if (!has_seen()) first_seen_.assign(observation.begin(), observation.end());
    const float* next = observation.data();
    const float* first = first_seen_.data();
    for (const Field& field : space_.fields()) {
      for (Index i = 0, size = field.size(); i < size; ++i) {
        const float value = *next++;
        if (value != *first++) varied_.insert(field.name);
        const auto warn = [&](const char* kind, const auto&... words) {
          warnings_.try_emplace(field.name + kind, text(describe_element("observation", field, i),
                                                        " is ", value, words...));
        };
        // Bounds are rounded inwards to floats, so a value on one may lie a step outside.
        if (std::nextafter(value, field.low(i)) < field.low(i) ||
            std::nextafter(value, field.high(i)) > field.high(i)) {
          warn(" bounds", ", outside its bounds [", field.low(i), ", ", field.high(i), "]");
        }
        if (field.kind == Kind::real && std::abs(value) > large) {
          warn(" scale", "; networks learn best from values near 1, so rescale or normalise it");
        }
      }
    }
  }

  /// The first finding of each kind in each field, and the fields that never changed.
  std::vector<std::string> warnings() const {
    std::vector<std::string> all;
    all.reserve(warnings_.size());
    for (const auto& entry : warnings_) all.push_back(entry.second);
    for (const Field& field : space_.fields()) {
      if (varied_.contains(field.name)) continue;
      all.push_back(text("the observation", field.name.empty() ? "" : text(" '", field.name, "'"),
                         " never changed; is it set?"));
    }
    return all;
  }

 private:
  Space space_;
  std::map<std::string, std::string> warnings_;
  std::vector<float> first_seen_;
  std::set<std::string> varied_;
};

}  // namespace tandem::detail
