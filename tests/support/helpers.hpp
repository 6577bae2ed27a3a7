#pragma once

// What tests share without a test library, which the CUDA tests do not have.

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
#endif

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

inline Matrix random_matrix(Index rows, Index columns, Random& random) {
  Matrix made(rows, columns);
  for (float& value : made.flat()) value = static_cast<float>(random.normal());
  return made;
}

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
