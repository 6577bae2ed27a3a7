#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "tandem/core/detail/text.hpp"

namespace tandem {

/// A value, or why there is none. The `try_` functions return one in place of throwing.
template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  static Result failure(std::string error) { return Result(std::nullopt, std::move(error)); }

  explicit operator bool() const { return value_.has_value(); }
  /// Empty on success.
  const std::string& error() const { return error_; }

  /// On a failure these throw its error, which ends a program that is built without exceptions.
  T& operator*() & { return held(*this); }
  const T& operator*() const& { return held(*this); }
  T operator*() && { return std::move(held(*this)); }
  T* operator->() { return &held(*this); }
  const T* operator->() const { return &held(*this); }

 private:
  Result(std::nullopt_t /*none*/, std::string error) : error_(std::move(error)) {}

  template <class Self>
  static auto& held(Self& self) {
    if (!self.value_) detail::refuse(self.error_);
    return *self.value_;
  }

  std::optional<T> value_;
  std::string error_;
};

}  // namespace tandem
