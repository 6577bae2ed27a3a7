#pragma once

#include <algorithm>
#include <span>

namespace tandem::detail {

/// Asks for memory that will soon be used. Any address will do.
[[gnu::always_inline]] inline void prefetch([[maybe_unused]] const void* place) {
#ifdef __GNUC__
  __builtin_prefetch(place);
#endif
}

/// The same for the start of a row. The processor's own prefetching takes over in a long one.
[[gnu::always_inline]] inline void prefetch(std::span<const float> row) {
  constexpr std::size_t line = 16;
  const std::size_t size = (std::min)(row.size(), 12 * line);
  for (std::size_t i = 0; i < size; i += line) prefetch(&row[i]);
  if (size > 1) prefetch(&row[size - 1]);
}

}  // namespace tandem::detail
