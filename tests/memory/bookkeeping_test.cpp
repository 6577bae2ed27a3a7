#include <map>
#include <numeric>

#include "support/testing.hpp"
#include "tandem/memory/detail/by_slot.hpp"
#include "tandem/memory/detail/priorities.hpp"

namespace tandem::test {
namespace {

TEST_CASE("Priorities find what a running sum does, after any number of changes", "[memory]") {
  Random random(1);
  for (const Index count : {1, 2, 5, 300}) {
    detail::Priorities priorities(count);
    // Whole weights, so that every order of summing them is exact.
    std::vector<double> weights(count);
    for (const int changes : {1, 3, 255, 256, 257, 1000}) {
      for (int change = changes; change > 0; --change) {
        const auto item = static_cast<Index>(random.below(count));
        weights[item] = change == 1 ? 1 : static_cast<double>(random.below(4));
        priorities.set(item, weights[item]);
      }
      std::vector<double> sums(count);
      std::partial_sum(weights.begin(), weights.end(), sums.begin());
      std::vector<double> positions(20);
      std::vector<std::int32_t> expected;
      for (double& position : positions) {
        position = random.uniform();
        const auto covering = std::ranges::upper_bound(sums, position * sums.back());
        expected.push_back(static_cast<std::int32_t>(covering - sums.begin()));
      }
      std::vector<std::int32_t> items(positions.size());
      priorities.find(positions, items);
      REQUIRE(items == expected);
    }
  }
}

TEST_CASE("Each slot keeps its own entry, in turn or out of it", "[memory]") {
  Random random(2);
  detail::BySlot<int> visits;
  std::map<std::uint64_t, int> expected;
  for (std::uint64_t i = 0; i < 500; ++i) {
    const std::uint64_t slot = random.below(4) == 0 ? random.below(9) << 32U : i % 5;
    REQUIRE(++visits.at(slot, 100) == 100 + ++expected[slot]);
  }
}

}  // namespace
}  // namespace tandem::test
