#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "tandem/core/random.hpp"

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

}  // namespace tandem::detail
