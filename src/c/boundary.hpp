#pragma once

// What every function of the C interface does at the border.

#ifndef _WIN32  // There the build lists the exports.
#pragma GCC visibility push(default)
#endif
#include "tandem/c.h"
#ifndef _WIN32
#pragma GCC visibility pop
#endif

#include <span>
#include <string_view>

#include "platform/paths.hpp"
#include "tandem/policy/policy.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
struct tandem_policy {
  tandem::Policy policy;
};

namespace tandem::detail {

tandem_status fail(tandem_status status, std::string_view message) noexcept;
/// For the exception that is being handled.
tandem_status fail() noexcept;

template <class Work>
tandem_status guarded(const Work& work) noexcept {
  try {
    work();
    return TANDEM_OK;
  } catch (...) {
    return fail();
  }
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse(name, " is NULL");
  return pointer;
}

template <class T>
std::span<T> array_of(T* data, std::size_t size, std::string_view name) {
  constexpr std::size_t longest = PTRDIFF_MAX / sizeof(double);
  if (size > longest) refuse("the size of ", name, " is ", size, ", which cannot be right");
  return {size > 0 ? required(data, name) : data, size};
}

inline std::filesystem::path given_path(const char* utf8) {
  return path_of(required(utf8, "the path"));
}

/// Stores a new handle that holds `make()`, or else null.
template <class Handle, class Make>
tandem_status make_handle(Handle** place, const Make& make) {
  return guarded([&] {
    *required(place, "the place for the handle") = nullptr;
    *place = new Handle{make()};
  });
}

template <class T, class Value>
void store(T* place, Value value) {
  if (place != nullptr) *place = static_cast<T>(value);
}

void store_sizes(const EnvironmentSpec& spec, size_t* observation, size_t* action, size_t* mask);

}  // namespace tandem::detail
