#pragma once

// What this process holds. For Linux.

#include <malloc.h>

#include <cstdint>
#include <filesystem>
#include <iterator>

namespace tandem::test {

inline std::int64_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

/// Always 0 under a sanitizer, which has an allocator of its own.
inline std::int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

}  // namespace tandem::test
