#include <set>

#include "agent/agent_core.hpp"
#include "drivers/replay_driver.hpp"
#include "support/testing.hpp"
#include "tandem/memory/detail/rollout.hpp"

namespace tandem::test {
namespace {

/// Interleaves streams whose episodes differ in length. Step t of episode e observes 100 e + t,
/// takes that as its action and pays it as its reward; odd episodes terminate.
class NumberedStreams {
 public:
  explicit NumberedStreams(Index history) : layout_({Box({1}), Box({1})}, history) {}

  const detail::RowLayout& layout() const { return layout_; }
  static int length(int episode) { return 1 + episode % 7; }

  std::vector<float> row(int number) const {
    std::vector<float> frames;
    for (auto back = static_cast<int>(layout_.history()) - 1; back >= 0; --back) {
      frames.push_back(static_cast<float>(number - std::min(back, number % 100)));
    }
    return frames;
  }

  void step(detail::SegmentSink& sink, Random& random) {
    // The last slot is slow, so that the ring laps it.
    const std::size_t slot = random.below(30) == 0 ? 3 : random.below(3);
    int& number = numbers_.at(slot);
    const bool starts = number == 0;
    if (starts) number = 100 * ++episodes_;
    Matrix observations(detail::as_row(row(number)));
    observations.append(detail::as_row(row(number + 1)));
    const std::vector value{static_cast<float>(number)};
    const bool ends = number % 100 + 1 == length(number / 100);
    sink.accept({{.slot = slot,
                  .starts = starts,
                  .ends = ends,
                  .terminated = ends && number / 100 % 2 == 1},
                 observations,
                 detail::as_row(value),
                 value});
    number = ends ? 0 : number + 1;
  }

 private:
  detail::RowLayout layout_;
  std::array<int, 4> numbers_{};
  int episodes_ = 0;
};

}  // namespace

TEST_CASE("No transition crosses a reset, also after replay wraps", "[memory]") {
  for (const Index history : {1, 4}) {
    for (const Index capacity : {history + 1, Index{13}, Index{50}}) {
      Random random(1);
      NumberedStreams streams(history);
      detail::Replay replay(streams.layout(), {.capacity = capacity}, 0.5);
      for (int step = 0; step < 600; ++step) {
        streams.step(replay, random);
        const Transitions batch = replay.sample(4, random);
        for (Index i = 0; i < 4; ++i) {
          const auto number = static_cast<int>(batch.actions(i, 0));
          const int episode = number / 100;
          const bool terminal =
              number % 100 + 1 == NumberedStreams::length(episode) && episode % 2 == 1;
          REQUIRE(distance(batch.observations.row(i), streams.row(number)) == 0);
          REQUIRE(distance(batch.next_observations.row(i), streams.row(number + 1)) == 0);
          REQUIRE(distance({batch.rewards[i], batch.discounts[i]},
                           {batch.actions(i, 0), terminal ? 0 : 0.5}) == 0);
        }
      }
      const std::vector<float> drawn = flat(replay.sample(3000, random).actions);
      CHECK(std::ssize(std::set(drawn.begin(), drawn.end())) == replay.size());
    }
  }
}

TEST_CASE("An n-step return stops at its episode's end, in a prioritised ring too", "[memory]") {
  Random random(3);
  NumberedStreams streams(2);
  detail::Replay replay(streams.layout(), {.capacity = 40, .prioritized = Prioritization()}, 0.5,
                        3);
  int longest = 0;
  for (int step = 0; step < 1000; ++step) {
    streams.step(replay, random);
    const Transitions batch = replay.sample(4, random);
    for (Index i = 0; i < 4; ++i) {
      const auto first = static_cast<int>(batch.actions(i, 0));
      const auto last = static_cast<int>(batch.next_observations(i, 1));
      REQUIRE((first / 100 == last / 100 && last > first && last <= first + 3));
      double reward = 0;
      for (int number = last - 1; number >= first; --number) reward = number + 0.5 * reward;
      const bool terminal =
          last % 100 == NumberedStreams::length(last / 100) && last / 100 % 2 == 1;
      REQUIRE(distance({batch.rewards[i], batch.discounts[i]},
                       {reward, terminal ? 0 : std::pow(0.5, last - first)}) < 1e-6);
      REQUIRE(distance(batch.observations.row(i), streams.row(first)) == 0);
      REQUIRE(distance(batch.next_observations.row(i), streams.row(last)) == 0);
      longest = std::max(longest, last - first);
    }
    replay.prioritize(std::vector(4, static_cast<float>(random.uniform())));
  }
  CHECK(longest == 3);
}

TEST_CASE("Prioritised sampling has the stated frequencies and weights", "[memory]") {
  detail::Replay replay(
      detail::RowLayout({Box({1}), Box({1})}),
      {.capacity = 100,
       .prioritized = {{.alpha = 0.5, .beta = Schedule::linear(0, 1, 100), .epsilon = 1}}},
      1);
  const auto add = [&](float number) {
    replay.accept({{.starts = true}, Matrix(2, 1), matrix(1, 1, number), std::vector{0.0F}});
  };
  for (const float number : {0.0F, 1.0F, 2.0F, 3.0F}) add(number);
  Random random(4);
  // Errors of 0, 3, 8 and 15 make priorities of 1, 2, 3 and 4, and a new step gets the greatest.
  std::vector<float> errors = flat(replay.sample(100, random).actions);
  for (float& error : errors) error = (error + 1) * (error + 1) - 1;
  replay.prioritize(errors);
  add(4);
  const std::array priorities{1.0, 2.0, 3.0, 4.0, 4.0};

  constexpr Index draws = 70'000;
  const Transitions batch = replay.sample(draws, random, 75);
  std::array<double, 5> counts{};
  for (Index i = 0; i < draws; ++i) {
    const auto number = static_cast<std::size_t>(batch.actions(i, 0));
    counts.at(number) += 1.0 / draws;
    if (i < 100) CHECK(distance(batch.weights[i], std::pow(priorities.at(number), -0.75)) < 1e-6);
  }
  for (std::size_t i = 0; i < 5; ++i) CHECK(distance(counts.at(i), priorities.at(i) / 14) < 0.006);
}

TEST_CASE("Stacked frames take a byte a pixel a step, and too many are refused", "[memory]") {
  const EnvironmentSpec spec{Image({84, 84}), Discrete(2)};
  CHECK(replay_bytes(spec, {.capacity = 1000}) / (1000 * 84 * 84) < 1.01);

  Dqn agent(spec, {.network = {.hidden = {}, .embedder = {{.scheme = Scheme::empty}}},
                   .history_len = 4,
                   .replay = {.capacity = 200}});
  const auto frame = [](int step) {
    return std::vector(std::size_t{84} * 84, static_cast<std::uint8_t>(step));
  };
  for (int step = 0; step < 250; ++step) {
    agent.act(frame(step));
    agent.observe({.next_observation = frame(step + 1)});
  }
  detail::Replay& replay =
      dynamic_cast<detail::ReplayDriver&>(detail::core_of(agent).driver()).replay();
  CHECK(replay.size() == 200 - 4);
  Random random(5);
  const std::uint8_t* bytes =
      detail::RowLayout::bytes(replay.sample(1, random).next_observations.data());
  for (Index i = 0; i < 4; ++i) CHECK(bytes[(i + 1) * 84 * 84 - 1] == bytes[0] + i);

  const EnvironmentSpec video{Image({3, 960, 720}), Discrete(2)};
  CHECK(replay_bytes(video, {.capacity = 1'000'000}) == 2'073'620'000'000);
  CHECK_REFUSED("needs 2073620000000 bytes", Dqn(video, {.replay = {.capacity = 1'000'000}}));
}

TEST_CASE("A segment queue gives whole segments in order", "[memory]") {
  Random random(2);
  NumberedStreams streams(1);
  detail::Rollout all;
  for (int step = 0; step < 200; ++step) streams.step(all, random);
  detail::SegmentQueue queue;
  detail::Rollout taken;
  Index given = 0;
  for (Index seen = 0; seen < all.size();) {
    for (Index more = random.below(9); more > 0 && given < all.size(); --more)
      queue.accept(all.segment(given++));
    queue.take(3, taken);
    for (Index i = 0; i < taken.size(); ++i)
      REQUIRE(flat(taken.segment(i).observations) == flat(all.segment(seen++).observations));
    REQUIRE(queue.steps() == given - seen);
  }
}

}  // namespace tandem::test
