#pragma once

#include <exception>
#include <string>

#include "tandem/core/result.hpp"

namespace tandem::detail {

/// The message of the exception that is being handled.
inline std::string current_message() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "something threw an exception of an unknown type";
  }
}

/// Turns what `work` throws into a failure.
template <class Work>
auto attempt(const Work& work) noexcept -> Result<decltype(work())> {
  try {
    return work();
  } catch (...) {
    return Result<decltype(work())>::failure(current_message());
  }
}

}  // namespace tandem::detail
