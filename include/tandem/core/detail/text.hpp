#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tandem/core/error.hpp"
#include "tandem/platform/detail/compiler.hpp"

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

/// As UTF-8, where `string()` would use Windows' code page and throw on other letters.
template <class Path>
  requires requires(const Path& path) { path.u8string(); }
void append(std::string& out, const Path& path) {
  const std::u8string letters = path.u8string();
  out.append(letters.begin(), letters.end());
}

/// Refers to one part of a message. With the types erased, a message costs a program a few
/// instructions, and not a function of its own.
struct TextPart {
  template <class Part>
  explicit TextPart(const Part& part) : value(static_cast<const void*>(&part)) {
    if constexpr (!std::is_array_v<Part>)
      write = [](std::string& out, const void* own) {
        append(out, *static_cast<const Part*>(own));
      };
  }

  const void* value;
  /// Null for a string literal.
  void (*write)(std::string& out, const void* value) = nullptr;
};

std::string join_text(std::initializer_list<TextPart> parts);

/// Joins words and numbers, the same in every locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  return join_text({TextPart(parts)...});
}

/// Not inline, so that headers which refuse still compile without exceptions.
[[noreturn]] void throw_input_error(std::initializer_list<TextPart> parts);

template <class... Parts>
[[noreturn]] TANDEM_DETAIL_COLD void refuse(const Parts&... parts) {
  throw_input_error({TextPart(parts)...});
}

/// `std::from_chars` for a double, which libc++ lacks.
std::from_chars_result read_real(const char* first, const char* last, double& value);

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
