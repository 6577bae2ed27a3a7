#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "tandem/core/random.hpp"
#include "tandem/core/space.hpp"

namespace tandem::detail {

/// One of `count` choices, each legal one as likely as another. An empty mask allows all.
template <class Flag>
Index random_choice(Index count, std::span<const Flag> mask, Random& random) {
  if (mask.empty()) return random.below(count);
  Index skip = random.below(count - std::count(mask.begin(), mask.end(), Flag{0}));
  Index choice = 0;
  while (mask[choice] == 0 || skip-- > 0) ++choice;
  return choice;
}

/// A legal action in the environment's own units: uniform within bounds, and otherwise normal.
inline void random_action(const Space& space, std::span<const float> masks, Random& random,
                          float* action) {
  for (const Field& field : space.fields()) {
    for (Index i = 0; i < field.size(); ++i) {
      const double low = field.low(i);
      const double high = field.high(i);
      if (field.kind == Kind::real) {
        const bool bounded = std::isfinite(high - low);
        *action++ = static_cast<float>(
            std::clamp(bounded ? random.uniform(low, high) : random.normal(), low, high));
        continue;
      }
      const auto mask =
          masks.first(field.kind == Kind::integer && !masks.empty() ? field.choices(i) : 0);
      *action++ = field.low(i) + static_cast<float>(random_choice(field.choices(i), mask, random));
      masks = masks.subspan(mask.size());
    }
  }
}

}  // namespace tandem::detail
