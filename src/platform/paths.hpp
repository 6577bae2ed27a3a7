#pragma once

#include <filesystem>
#include <string_view>

namespace tandem::detail {

/// Tandem's strings are UTF-8, which on Windows a path's own constructor does not assume. `text`
/// goes the other way.
inline std::filesystem::path path_of(std::string_view utf8) {
  return std::u8string(utf8.begin(), utf8.end());
}

}  // namespace tandem::detail
