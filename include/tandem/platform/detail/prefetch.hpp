#pragma once

#include <algorithm>
#include <span>

#include "tandem/platform/detail/compiler.hpp"

#if !defined(__GNUC__) && defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace tandem::detail {

/// Asks for memory that will soon be used. Any address will do.
TANDEM_DETAIL_ALWAYS_INLINE void prefetch([[maybe_unused]] const void* place) {
#ifdef __GNUC__
  __builtin_prefetch(place);
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(place), _MM_HINT_T0);
#endif
}

/// The same for the start of a row. The processor's own prefetching takes over in a long one.
TANDEM_DETAIL_ALWAYS_INLINE void prefetch(std::span<const float> row) {
  constexpr std::size_t line = 16;
  const std::size_t size = (std::min)(row.size(), 12 * line);
  for (std::size_t i = 0; i < size; i += line) prefetch(&row[i]);
  if (size > 1) prefetch(&row[size - 1]);
}

}  // namespace tandem::detail
