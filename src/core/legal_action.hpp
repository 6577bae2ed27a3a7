#pragma once

#include <cmath>
#include <span>

#include "tandem/core/space.hpp"

namespace tandem::detail {

/// Refuses an action, in the environment's units, that lies outside its space or its mask. An empty
/// mask allows every choice.
template <class Flag>
void require_legal_action(const Space& space, std::span<const float> action,
                          std::span<const Flag> masks) {
  const float* next = action.data();
  for (const Field& field : space.fields()) {
    for (Index i = 0, size = field.size(); i < size; ++i) {
      const float value = *next++;
      const float low = field.low(i);
      const float high = field.high(i);
      // Bounds are rounded inwards to floats, so a real value on one may lie a step outside.
      const bool within = field.kind == Kind::real
                              ? std::isfinite(value) && std::nextafter(value, low) >= low &&
                                    std::nextafter(value, high) <= high
                              : value >= low && value <= high && value == std::floor(value);
      if (!within)
        refuse(describe_element("action", field, i), " is ", value, ", but must be ",
               field.kind == Kind::real ? "finite and" : "a whole number", " from ", low, " to ",
               high);
      if (field.kind != Kind::integer || masks.empty()) continue;
      if (masks[static_cast<Index>(value - low)] == 0)
        refuse(describe_element("action", field, i), " is ", value, ", which the mask forbids");
      masks = masks.subspan(field.choices(i));
    }
  }
}

}  // namespace tandem::detail
