#pragma once

// The saved state of a bundled task: its numbers one after another, as they lie in memory.

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

template <class... Numbers>
std::vector<std::byte> pack_state(const Numbers&... numbers) {
  std::vector<std::byte> bytes((sizeof(Numbers) + ...));
  std::byte* next = bytes.data();
  ((std::memcpy(next, &numbers, sizeof(numbers)), next += sizeof(numbers)), ...);
  return bytes;
}

template <class... Numbers>
void unpack_state(std::span<const std::byte> bytes, Numbers&... numbers) {
  if (bytes.size() != (sizeof(Numbers) + ...))
    refuse("the saved state is not one of this environment");
  const std::byte* next = bytes.data();
  ((std::memcpy(&numbers, next, sizeof(numbers)), next += sizeof(numbers)), ...);
}

}  // namespace tandem::detail
