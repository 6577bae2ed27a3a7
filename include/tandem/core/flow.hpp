#pragma once

#include <cstdint>

namespace tandem {

/// Whether the caller's loop goes on: a run after a callback, or a rollout's epochs after an
/// update.
enum class Flow : std::uint8_t { proceed, stop };

}  // namespace tandem
