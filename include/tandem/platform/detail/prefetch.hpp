#pragma once

namespace tandem::detail {

/// Asks for the memory at `address`, which need not be valid, ahead of its use.
inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

}  // namespace tandem::detail
