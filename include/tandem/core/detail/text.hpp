#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/error.hpp"

namespace tandem::detail {

void append(std::string& out, std::string_view part);
void append(std::string& out, float part);
void append(std::string& out, double part);
void append(std::string& out, const std::vector<std::int64_t>& shape);
void append(std::string& out, const std::vector<std::string>& names);

void append_integer(std::string& out, std::int64_t part);
void append_integer(std::string& out, std::uint64_t part);

template <std::integral Integer>
void append(std::string& out, Integer part) {
  append_integer(out,
                 std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>{part});
}

/// Joins words and numbers, the same in every locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

/// Not inline, so that headers which refuse still compile without exceptions.
[[noreturn]] void throw_input_error(const std::string& message);

template <class... Parts>
[[noreturn, gnu::cold]] void refuse(const Parts&... parts) {
  throw_input_error(text(parts...));
}

/// These two know only ASCII's letters, in every locale.
std::string lower_case(std::string_view name);
bool same_name(std::string_view one, std::string_view other);
std::string_view trimmed(std::string_view line);
/// The one name in `known` that differs from `name` in letter case at most; else `name` itself.
std::string spelling(std::string_view name, const std::vector<std::string>& known);

/// The name in `known` that `name` is most likely a misspelling of; empty when none is close.
std::string nearest(std::string_view name, const std::vector<std::string>& known);

/// "unknown <what> '<name>'", then the nearest of the `known` names and all of them.
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& known);

/// The keys of a map, for messages.
template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.emplace_back(entry.first);
  return keys;
}

}  // namespace tandem::detail
