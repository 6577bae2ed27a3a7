#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cmath>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "tandem/tandem.hpp"

#ifdef TANDEM_TEST_TORCH
#include "tandem/config/detail/torch_agents.hpp"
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

inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
inline constexpr float infinite = std::numeric_limits<float>::infinity();

/// The largest difference: absolute up to 1, and relative above. Infinite for a NaN or other size.
inline double distance(const Values& got, const Values& expected) {
  if (got.size() != expected.size()) return infinite;
  std::vector<float> left(got.size());
  std::vector<float> right(got.size());
  got.copy_to(left);
  expected.copy_to(right);
  double largest = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    const double gap = std::abs(double{left[i]} - right[i]) / std::max(1.0F, std::abs(right[i]));
    largest = std::isnan(gap) ? infinite : std::max(largest, gap);
  }
  return largest;
}

inline std::vector<float> flat(ConstMatrixView view) {
  const Matrix copy(view);
  return {copy.flat().begin(), copy.flat().end()};
}

inline std::vector<float> flat(const Weights& weights) {
  std::vector<float> all;
  for (const auto& entry : weights)
    all.insert(all.end(), entry.second.values.begin(), entry.second.values.end());
  return all;
}

inline Matrix matrix(Index rows, Index columns, const Values& values) {
  Matrix made(rows, columns);
  REQUIRE(values.size() == rows * columns);
  values.copy_to(made.flat());
  return made;
}

inline Matrix random_matrix(Index rows, Index columns, Random& random) {
  Matrix made(rows, columns);
  for (float& value : made.flat()) value = static_cast<float>(random.normal());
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

class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / detail::text("tandem-test-", std::random_device()());
};

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// The stock parts on every backend that was built.
inline const Registry& registry() {
  static const Registry all = [] {
    Registry made;
#ifdef TANDEM_TEST_TORCH
    add_backend<Torch>(made);
#endif
    return made;
  }();
  return all;
}

}  // namespace tandem::test
