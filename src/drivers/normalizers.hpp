#pragma once

#include <optional>

#include "tandem/models/detail/normalizer.hpp"

namespace tandem::detail {

/// `normalize_rewards` may have been turned on or off since the save.
inline void persist(Archive& archive, std::optional<RewardNormalizer>& normalizer, double gamma) {
  constexpr const char* name = "normalizers/rewards";
  if (!normalizer) {
    archive.skip(name);
  } else if (archive.lacks(name)) {
    normalizer.emplace(gamma);
  } else {
    archive.add(name, *normalizer);
  }
}

}  // namespace tandem::detail
