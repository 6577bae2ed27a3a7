#include <map>

#include "support/testing.hpp"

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
