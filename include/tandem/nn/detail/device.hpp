#pragma once

#include <charconv>
#include <string_view>

#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

/// The N of "cuda:N", or 0 for "cuda". Refuses any other name.
inline unsigned cuda_index(std::string_view device) {
  constexpr std::string_view prefix = "cuda:";
  unsigned index = 0;
  if (device == "cuda") return index;
  if (device.starts_with(prefix)) {
    const char* end = device.data() + device.size();
    const auto parsed = std::from_chars(device.data() + prefix.size(), end, index);
    if (parsed.ec == std::errc() && parsed.ptr == end) return index;
  }
  refuse("unknown device '", device, "'. Choose from: cpu, cuda, cuda:N");
}

}  // namespace tandem::detail
