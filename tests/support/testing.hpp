#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "support/helpers.hpp"

#ifdef TANDEM_TEST_TORCH
#define EVERY_BACKEND Dense, Torch
#else
#define EVERY_BACKEND Dense
#endif

namespace tandem {

/// For the message of a failed comparison.
inline std::ostream& operator<<(std::ostream& out, const ArrayData& data) {
  return out << detail::text(data.shape, " from ", data.values.empty() ? 0 : data.values.front());
}

}  // namespace tandem

namespace tandem::test {

inline Matrix matrix(Index rows, Index columns, const Values& values) {
  Matrix made(rows, columns);
  REQUIRE(values.size() == rows * columns);
  values.copy_to(made.flat());
  return made;
}

inline std::vector<InstructionSet> available_sets() {
  std::vector<InstructionSet> sets;
  for (const auto set : {InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512}) {
    if (available(set)) sets.push_back(set);
  }
  return sets;
}

/// The central difference of `loss()` at `x`, which it leaves as it was.
template <class Function>
double finite_difference(float& x, const Function& loss, float step = 1e-2F) {
  const float original = x;
  x = original + step;
  const double above = loss();
  x = original - step;
  const double below = loss();
  x = original;
  return (above - below) / (2 * step);
}

template <class Expected, class Function>
void check_throws(const Function& function, const std::string& words) {
  std::string message = "nothing was thrown";
  try {
    function();
  } catch (const Expected& error) {
    message = error.what();
  }
  INFO("expected: " << words << "\ngot: " << message);
  CHECK(message.find(words) != std::string::npos);
}

/// The statement throws InputError with those words in its message.
#define CHECK_REFUSED(words, ...) \
  check_throws<InputError>([&] { static_cast<void>(__VA_ARGS__); }, words)

}  // namespace tandem::test
