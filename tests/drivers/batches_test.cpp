#include "support/testing.hpp"

namespace tandem::test {

TEST_CASE("GAE over a rollout does not depend on where an episode is cut", "[drivers]") {
  constexpr Index steps = 9;
  Random random(1);
  const Matrix numbers = random_matrix(2, steps + 1, random);
  const std::span<const float> rewards = numbers.row(0).first(steps);
  const std::span<const float> values = numbers.row(1);
  const std::vector discounts(steps + 4, 0.9F);
  std::vector<float> expected(steps);
  gae({rewards, std::span(discounts).first(steps), values}, 0.8F, expected);

  for (Index cut = 1; cut < steps; ++cut) {
    // The episode's two segments, with a step of another episode between them.
    const std::array segments{RolloutSegment{0, cut, 2}, RolloutSegment{cut + 1, 1},
                              RolloutSegment{cut + 3, steps - cut}};
    const auto spread = [&](std::span<const float> column) {
      std::vector<float> rows(column.begin(), column.end());
      rows.insert(rows.begin() + cut + 1, {100, 100, column[cut]});
      return rows;
    };
    std::vector<float> cut_values = spread(values);
    const std::vector<float> cut_rewards = spread(numbers.row(0));
    std::vector<float> advantages(cut_values.size());
    std::vector<float> returns(cut_values.size());
    const Matrix actions(std::ssize(cut_values), 1);
    gae({{.actions = actions, .values = cut_values, .advantages = advantages, .returns = returns},
         cut_rewards,
         discounts,
         segments},
        0.8F);
    for (Index t = 0; t < steps; ++t) {
      const Index row = t < cut ? t : t + 3;
      CHECK(distance({advantages[row], returns[row]}, {expected[t], expected[t] + values[t]}) <
            1e-5);
    }
    CHECK(cut_values == spread(values));
  }
}

}  // namespace tandem::test
