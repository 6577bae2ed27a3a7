#pragma once

#include <cstdint>

#include "tandem/env/batch.hpp"

namespace tandem::detail {

/// `unknown` is for an environment that does not repeat its episodes, and shows no sign of sharing.
enum class Sharing : std::uint8_t { none, found, unknown };

/// Plays a few short episodes in new environments, alone and beside a second one, to find out
/// whether one disturbs the other.
Sharing find_sharing(const BatchFactory& factory);

}  // namespace tandem::detail
