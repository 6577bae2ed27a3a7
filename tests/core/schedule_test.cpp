#include "support/testing.hpp"

namespace tandem::test {

TEST_CASE("Schedules follow their curves and then hold", "[core]") {
  const auto points = [](const Schedule& schedule) {
    return std::vector{schedule.at(0), schedule.at(25), schedule.at(50), schedule.at(100),
                       schedule.at(5000)};
  };
  CHECK(distance(points(0.3), {0.3, 0.3, 0.3, 0.3, 0.3}) == 0);
  CHECK(distance(points(Schedule::linear(1, 0.2, 100)), {1, 0.8, 0.6, 0.2, 0.2}) < 1e-7);
  CHECK(distance(points(Schedule::exponential(16, 1, 100)), {16, 8, 4, 1, 1}) < 1e-7);
  CHECK(distance(points(Schedule::cosine(1, 0, 100)), {1, 0.85355339, 0.5, 0, 0}) < 1e-7);
  CHECK_REFUSED("above 0", Schedule::exponential(1, 0, 100));
  CHECK_REFUSED("steps is 0", Schedule::linear(1, 0, 0));
}

TEST_CASE("A schedule is exact past 2^31 steps", "[core]") {
  constexpr std::int64_t half = std::int64_t{1} << 31U;
  CHECK(Schedule::linear(0, 1, 2 * half).at(half) == 0.5);
  CHECK(Schedule::linear(0, 1, 2 * half).at(half + 1) > 0.5);
}

}  // namespace tandem::test
