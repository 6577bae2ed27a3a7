#include "support/testing.hpp"

namespace tandem::test {

TEST_CASE("A space that makes no sense is refused with the cause", "[core]") {
  CHECK_REFUSED("[5, 0] at element 1", Box({2}, {0, 5}, {1, 0}));
  CHECK_REFUSED("low must not be above high", Box({1}, not_a_number, 1));
  CHECK_REFUSED("3 elements but 2 bounds", Box({3}, {0, 0}, {1, 1}));
  CHECK_REFUSED("the shape [2, 0]", Box({2, 0}));
  CHECK_REFUSED("elements", Box({Index{1} << 40U, Index{1} << 40U}));
  CHECK_REFUSED("at least 1 choice", Discrete(0));
  CHECK_REFUSED("whole bounds", Discrete(Index{1} << 30U));
  CHECK_REFUSED("two fields are named 'a'", Dict({{"a", Box({1})}, {"a", Discrete(2)}}));
  CHECK_REFUSED("no action space", Ppo({.observation = Box({1})}));
}

TEST_CASE("Bounds round inwards, so a float within them is within the doubles given", "[core]") {
  const Field field = Box({1}, -0.2, 0.8).fields().front();
  CHECK(double{field.low(0)} >= -0.2);
  CHECK(double{field.high(0)} <= 0.8);
  CHECK(distance({field.low(0), field.high(0)}, {-0.2, 0.8}) < 1e-7);
}

TEST_CASE("Equal bounds make equal spaces, given once or for each element", "[core]") {
  CHECK(Box({2}, {-1, -1}, {1, 1}) == Box({2}, -1, 1));
  CHECK(Box({2}, {-1, -1}, {1, 2}) != Box({2}, -1, 1));
}

TEST_CASE("The greatest float or double means no bound", "[core]") {
  CHECK(Box({1}, -std::numeric_limits<double>::max(), std::numeric_limits<float>::max()) ==
        Box({1}));
}

TEST_CASE("A sample is read and written by name", "[core]") {
  Sample sample(Dict(
      {{"arm", Dict({{"angles", Box({2})}})}, {"gear", Discrete(4, -1)}, {"wide", Box({40})}}));
  sample.set("gear", -1).set("arm/angles", {0.5, 1.5});
  const Sample copy = sample;
  sample.set("gear", 2);
  CHECK(copy.index("gear") == -1);
  CHECK(distance(copy.field("arm/angles"), {0.5, 1.5}) == 0);
  CHECK(copy[2] == -1);
  CHECK(copy.size() == 43);
  CHECK_REFUSED("Did you mean 'gear'", copy.index("geer"));
  CHECK_REFUSED("has 2 values, not 1", sample.set("arm/angles", 1));
  CHECK_REFUSED("single integer", copy.index("wide"));
  CHECK_REFUSED("no element 43", copy[43]);
}

TEST_CASE("Values takes numbers of any type in any range", "[core]") {
  const std::vector<float> expected{1, 0, 1};
  const int plain[] = {1, 0, 1};
  CHECK(distance(std::array{1.0, 0.0, 1.0}, expected) == 0);
  CHECK(distance(std::vector{true, false, true}, expected) == 0);
  CHECK(distance(std::vector<std::uint8_t>{1, 0, 1}, expected) == 0);
  CHECK(distance(plain, expected) == 0);
  CHECK(distance(7, std::vector{7.0F}) == 0);
  CHECK(distance({1, 0, 2}, expected) == 1);
}

}  // namespace tandem::test
