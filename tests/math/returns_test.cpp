#include "support/reference.hpp"

namespace tandem::test {

TEST_CASE("n-step returns, GAE and V-trace match rlax", "[math]") {
  const Json cases = reference("returns")["cases"];
  REQUIRE(cases.size() == 3);
  for (const Json& given : cases) {
    const auto rewards = numbers(given["rewards"]);
    const auto discounts = numbers(given["discounts"]);
    const auto values = numbers(given["values"]);
    const Trajectory steps{rewards, discounts, values};
    std::vector<float> first(rewards.size());
    std::vector<float> second(rewards.size());

    n_step_returns(steps, 3, first);
    CHECK(distance(first, numbers(given["three_step_returns"])) < 1e-5);
    gae(steps, given["lambda"].get<float>(), first);
    CHECK(distance(first, numbers(given["gae"])) < 1e-5);
    vtrace(steps, numbers(given["ratios"]),
           {given["lambda"].get<double>(), given["rho_bar"].get<double>(),
            given["c_bar"].get<double>()},
           first, second);
    CHECK(distance(first, numbers(given["vtrace_targets"])) < 1e-5);
    if (given["lambda"] == 1)
      CHECK(distance(second, numbers(given.at("vtrace_advantages"))) < 1e-5);
  }
}

TEST_CASE("On policy, V-trace's targets are the lambda returns", "[math]") {
  Random random(5);
  for (Index length = 1; length < 30; ++length) {
    const auto rewards = flat(random_matrix(1, length, random));
    const auto values = flat(random_matrix(1, length + 1, random));
    std::vector<float> discounts(length);
    for (float& discount : discounts) discount = random.uniform() < 0.2 ? 0 : 0.9F;
    const double lambda = random.uniform();
    std::vector<float> expected(length);
    std::vector<float> targets(length);
    std::vector<float> advantages(length);
    gae({rewards, discounts, values}, static_cast<float>(lambda), expected);
    for (Index t = 0; t < length; ++t) expected[t] += values[t];
    vtrace({rewards, discounts, values}, std::vector(length, 1.0F), {.lambda = lambda}, targets,
           advantages);
    CHECK(distance(targets, expected) < 1e-5);
  }
}

TEST_CASE("A trajectory without its bootstrap value is refused", "[math]") {
  std::vector<float> three(3);
  CHECK_REFUSED("needs 4 values", gae({three, three, three}, 1, three));
}

}  // namespace tandem::test
