#include "support/walk.hpp"

namespace tandem::test {
namespace {

using detail::OutlierFilter;

/// A filter over one sensor, which has seen 1,000 readings and rewards within [-1, 1].
struct Watched {
  OutlierFilter filter;
  Random random{1};

  explicit Watched(OutlierFilter::Observations kind = OutlierFilter::Observations::raw)
      : filter(detail::RowLayout({Box({1}), Discrete(2)}), kind) {
    pass(1000);
  }
  void see(float reading, float reward = 0) {
    filter.add_frame(&reading);
    filter.add_reward(reward);
  }
  void pass(int steps, double scale = 1) {
    for (int i = 0; i < steps; ++i)
      see(static_cast<float>(scale * random.uniform(-1, 1)),
          static_cast<float>(random.uniform(-1, 1)));
  }
  float reading(float value) { return filter.limited(detail::as_row({&value, 1}))(0, 0); }
};

}  // namespace

TEST_CASE("Wild readings now and then stay limited, and ordinary ones are untouched", "[memory]") {
  Watched watched;
  CHECK_FALSE(watched.filter.active());
  for (int glitch = 0; glitch < 50; ++glitch) {
    watched.see(1e6);
    watched.pass(1000);
  }
  CHECK(std::abs(watched.reading(1e6) - 3) < 0.01);
  CHECK(std::abs(watched.reading(-1e6) + 3) < 0.01);
  CHECK(watched.reading(90) == 90);
  const std::vector<std::string> warnings = watched.filter.take_warnings();
  REQUIRE(warnings.size() == 1);
  CHECK(warnings.front().starts_with("observation[0] was 1e+06"));
}

TEST_CASE("A glitch in the very first reading does not become the usual range", "[memory]") {
  Watched watched;
  watched.filter = {detail::RowLayout({Box({1}), Discrete(2)}), OutlierFilter::Observations::raw};
  watched.see(1e6);
  watched.pass(1000);
  CHECK(watched.reading(1e6) < 4);
}

TEST_CASE("A wild reading counts once, although it ends one segment and starts the next",
          "[memory]") {
  OutlierFilter filter(detail::RowLayout({Box({1}), Discrete(2)}),
                       OutlierFilter::Observations::raw);
  const std::vector<float> readings{0, 1, -1, 0, 1e6, 0, 1e6, 0};
  const std::vector<float> reward{0};
  for (std::size_t step = 0; step + 1 < readings.size(); ++step)
    filter.add({.head = {.starts = step == 0},
                .observations = {&readings[step], 2, 1},
                .rewards = reward});
  CHECK(filter.limited(detail::as_row({&readings[4], 1}))(0, 0) < 4);
}

TEST_CASE("A simulation that blows up step by step does not take the range with it", "[memory]") {
  Watched watched(OutlierFilter::Observations::normalized);
  for (int step = 0; step < 30; ++step) watched.see(std::pow(3.0F, static_cast<float>(step)));
  watched.pass(1000);
  CHECK(watched.reading(1e4) < 10);
}

TEST_CASE("A lasting change of scale is followed", "[memory]") {
  for (const auto kind :
       {OutlierFilter::Observations::raw, OutlierFilter::Observations::normalized}) {
    Watched watched(kind);
    watched.pass(500, 1e6);
    CHECK(watched.reading(9e5) == 9e5F);
    CHECK(watched.reading(-9e5) == -9e5F);
  }
}

TEST_CASE("A large reward counts in full from its third occasion, and a burst is one", "[memory]") {
  Watched watched;
  watched.see(0, 1000);
  CHECK(watched.filter.limited(1000) == 1000);
  for (int occasion = 1; occasion <= 3; ++occasion) {
    for (int step = 0; step < 20; ++step) watched.see(0, -1e6);
    watched.pass(500);
    CHECK((watched.filter.limited(-1e6) == -1e6F) == (occasion == 3));
  }
}

TEST_CASE("A replay limits a wild reward within an n-step return, and only that", "[memory]") {
  const detail::RowLayout layout({Box({1}), Discrete(2)});
  detail::Replay replay(layout, {.capacity = 100}, 0.5, 2);
  const std::vector<float> seen{0, 1, 0};
  const std::vector<float> rewards{1, -1e6};
  const detail::Segment segment{{.starts = true, .ends = true},
                                detail::as_column(seen),
                                detail::as_column(std::span(seen).first(2)),
                                rewards};
  Watched watched;
  replay.accept(segment);
  watched.filter.add(segment);
  const Transitions batch = replay.sample(20, watched.random, 0, &watched.filter);
  // The range is [-1, 1], and the reward counts as its lower end.
  for (Index row = 0; row < 20; ++row)
    CHECK(std::abs(batch.rewards[row] - (batch.observations(row, 0) == 0 ? 0.5F : -1)) < 0.2);
}

}  // namespace tandem::test
