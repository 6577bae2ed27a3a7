#include <map>

#include "support/testing.hpp"
#include "tandem/math/detail/moments.hpp"

namespace tandem::test {

TEST_CASE("Normal draws have the right moments and tails", "[core]") {
  Random random(1);
  constexpr int count = 100'000;
  detail::Moments moments;
  double beyond_two = 0;
  for (int i = 0; i < count; ++i) {
    const double value = random.normal();
    moments.add(value);
    beyond_two += std::abs(value) > 2 ? 1.0 / count : 0;
  }
  CHECK(std::abs(moments.mean) < 0.015);
  CHECK(std::abs(moments.variance() - 1) < 0.02);
  CHECK(std::abs(beyond_two - 0.0455) < 0.003);
}

TEST_CASE("Normal draws follow the bell curve in every bin, far into both tails", "[core]") {
  Random random(3);
  constexpr int count = 2'000'000;
  constexpr double width = 0.125;
  std::array<double, 72> bins{};
  for (int i = 0; i < count; ++i)
    bins[static_cast<std::size_t>(std::clamp(random.normal() / width + 36, 0.0, 71.0))] += 1;
  const auto below = [&](std::size_t edge) {
    return edge % 72 == 0
               ? static_cast<double>(edge) / 72
               : std::erfc((36 - static_cast<double>(edge)) * width / std::numbers::sqrt2) / 2;
  };
  double chi_squared = 0;
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const double expected = count * (below(i + 1) - below(i));
    chi_squared += (bins[i] - expected) * (bins[i] - expected) / expected;
  }
  CHECK(chi_squared < 114);  // Exceeded once in a thousand, at 71 degrees of freedom.
}

TEST_CASE("A shuffle makes every order equally likely", "[core]") {
  Random random(2);
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < 12'000; ++i) {
    std::vector items{0, 1, 2};
    random.shuffle(std::span(items));
    ++counts[items];
  }
  REQUIRE(counts.size() == 6);
  for (const auto& entry : counts) CHECK(std::abs(entry.second - 2000) < 180);
}

}  // namespace tandem::test
