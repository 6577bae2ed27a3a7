#include "support/track.hpp"

namespace tandem::test {
namespace {

/// Observes the action that it was given, and pays the step's number. From step `closes` on, its
/// choice 2 is illegal.
struct Echo {
  int closes = 99;
  int time = 0;

  static EnvironmentSpec spec() {
    return {Dict({{"taken", Box({1})}, {"time", Discrete(99)}}), Discrete(3), true};
  }
  std::array<int, 2> reset(std::uint64_t /*seed*/) { return {0, time = 0}; }
  Step<std::array<int, 2>> step(const Action& action) {
    REQUIRE(mask().at(action.index()));
    ++time;
    return {{action.index(), time}, static_cast<double>(time), time == 7};
  }
  std::array<bool, 3> mask() const { return {true, true, time < closes}; }
};

Action echo_action(int choice) { return {Echo::spec().action, choice}; }

auto wrapped_track() {
  return TimeLimit(
      ObservationNoise(RewardScale(ActionDelay(ActionRepeat(Track{{.length = 99}}, 2), 3), 0.5),
                       0.1),
      9);
}

}  // namespace

TEST_CASE("A time limit truncates, and starts again with each episode", "[env]") {
  TimeLimit limited(std::make_unique<Echo>(), 2);
  for (int episode = 0; episode < 2; ++episode) {
    limited.reset(0);
    CHECK(!limited.step(echo_action(0)).truncated);
    const auto [seen, reward, terminated, truncated] = limited.step(echo_action(0));
    CHECK((truncated && !terminated && reward == 2 && seen[1] == 2));
  }
  CHECK_REFUSED("TimeLimit's steps is 0", TimeLimit(Echo(), 0));
  CHECK_REFUSED("null", TimeLimit(std::unique_ptr<Echo>(), 1));
}

TEST_CASE("A repeated action sums its rewards, and stops at an episode's end or a closed choice",
          "[env]") {
  RewardScale repeated(ActionRepeat(Echo{.closes = 5}, 3), 10);
  repeated.reset(0);
  CHECK(repeated.step(echo_action(2)).reward == 10 + 20 + 30);
  CHECK(repeated.step(echo_action(2)).reward == 40 + 50);
  CHECK(!repeated.mask()[2]);
  const auto last = repeated.step(echo_action(1));
  CHECK((last.reward == 60 + 70 && last.terminated));
}

TEST_CASE("A delayed action arrives late, unless the mask has closed it", "[env]") {
  ActionDelay delayed(Echo{.closes = 5}, 2);
  for (int episode = 0; episode < 2; ++episode) {
    delayed.reset(0);
    std::vector<int> taken;
    for (const int choice : {1, 0, 2, 2, 0, 1, 1})
      taken.push_back(delayed.step(echo_action(choice)).observation[0]);
    CHECK(taken == std::vector{1, 1, 1, 0, 2, 1, 0});
  }
}

TEST_CASE("Noise has its deviation, follows the seed, and spares fields that are not real",
          "[env]") {
  ObservationNoise noisy(Echo(), 0.5);
  double squares = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    squares += std::pow(noisy.reset(seed)[0], 2);
    REQUIRE(noisy.step(echo_action(1)).observation[1] == 1);
  }
  CHECK(std::abs(std::sqrt(squares / 4000) - 0.5) < 0.02);
  const float once = noisy.reset(1)[0];
  CHECK(noisy.reset(1)[0] == once);
  // A second wrapper's noise is its own.
  CHECK(std::abs(ObservationNoise(ObservationNoise(Echo(), 0.5), 0.5).reset(1)[0] - 2 * once) >
        1e-3);
  CHECK_REFUSED("'time' is not one", ObservationNoise(Echo(), 1, {"time"}));
}

TEST_CASE("Wrappers pass on options, reported numbers and frames, and pass the checker", "[env]") {
  const ScratchFolder folder;
  Metrics info;
  const Evaluation result = evaluate(Ppo(Track().spec()).policy(), wrapped_track,
                                     {.episodes = 2,
                                      .curriculum = {{"wind", {.choices = {0.5}}}},
                                      .animation = folder / "episode.gif"},
                                     info);
  CHECK(result.mean_length == 9);
  CHECK((info.find("drift") == 9.0 && info.find("time") == 18.0));
  CHECK(contents(folder / "episode.gif").starts_with("GIF"));
  CHECK(check_environment(wrapped_track).passed());
  CHECK(check_environment([] { return ActionDelay(ActionRepeat(Dispatch(), 2), 1); }).passed());
}

TEST_CASE("Wrappers save their own state with the environment's", "[env]") {
  auto first = wrapped_track();
  auto second = wrapped_track();
  const auto act = [](int step) { return Action(Discrete(2), step % 3 == 0); };
  first.reset(5);
  for (int step = 0; step < 4; ++step) first.step(act(step));
  const std::vector<std::byte> state = first.save_state();
  second.load_state(state);
  for (int step = 4; step < 9; ++step) {
    const auto one = first.step(act(step));
    const auto other = second.step(act(step));
    CHECK(distance(one.observation, other.observation) == 0);
    CHECK((one.reward == other.reward && other.truncated == (step == 8)));
  }
  for (std::size_t size = 0; size < state.size(); ++size)
    CHECK_REFUSED("not one of this environment", second.load_state(std::span(state).first(size)));
  static_assert(!detail::Saves<TimeLimit<Echo>> && !detail::Masks<TimeLimit<Track>>);
}

TEST_CASE("A canvas paints the pixels whose centres a shape covers", "[env]") {
  Canvas canvas;
  CHECK_REFUSED("start()", canvas.disc({}, 1, {}));
  CHECK_REFUSED("0x3", canvas.start({.width = 0, .height = 3}));
  canvas.start({.width = 5, .height = 3, .background = {}});
  canvas.rectangle({9, -9}, {4, 2}, {1, 0, 0});
  canvas.line({-1e30, 2.5}, {1.5, 2.5}, 0, {});
  canvas.disc({1.5, 1.5}, 1.1, {2, 0, 0});
  canvas.disc({not_a_number, 1}, infinite, {3, 0, 0});
  std::string reds;
  for (std::size_t i = 0; i < 15; ++i) reds += detail::text(canvas.pixels()[3 * i]);
  CHECK(reds == "020012220102000");
}

}  // namespace tandem::test
