#include <set>

#include "support/testing.hpp"
#include "tandem/memory/rollout.hpp"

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
    // The last lane is slow, so that the ring laps it.
    const std::size_t lane = random.below(30) == 0 ? 3 : random.below(3);
    int& number = numbers_.at(lane);
    const bool continues = number != 0;
    if (!continues) number = 100 * ++episodes_;
    Matrix observations(detail::as_row(row(number)));
    observations.append(detail::as_row(row(number + 1)));
    const std::vector value{static_cast<float>(number)};
    const bool ends = number % 100 + 1 == length(number / 100);
    sink.accept({{.lane = lane,
                  .continues = continues,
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

TEST_CASE("Hazard A: no transition crosses a reset, also after replay wraps", "[memory]") {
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
