#include <thread>

#include "support/testing.hpp"

namespace tandem::test {
namespace {

/// Counts to 3 and pays its action. Every other episode terminates.
struct Counter {
  int count = 0;
  int episodes = 0;

  static EnvironmentSpec spec() { return {Box({1}), Box({1}, 2, 5)}; }
  int reset(std::uint64_t /*seed*/) {
    ++episodes;
    return count = 0;
  }
  Step<int> step(const Action& action) {
    ++count;
    return {count, action[0], count == 3 && episodes % 2 == 1, count == 3};
  }
};

Td3<> small_td3() {
  return Td3(Counter::spec(),
             {.network = {.hidden = {4}}, .batch_size = 4, .warmup_steps = 10, .update_every = 2});
}

}  // namespace

TEST_CASE("Callbacks run for every step and episode in order, on the caller's thread", "[run]") {
  for (const int way : {0, 1, 2, 3}) {
    INFO("one thread, a threads, samplers, or lockstep samplers: " << way);
    Agent agent = way < 3
                      ? Agent(small_td3())
                      : Ppo(Counter::spec(), {.batch_size = 4, .rollout_steps = 40, .epochs = 2});
    struct Tally {
      float count = 0;
      double total = 0;
      int episodes = 0;
    };
    std::array<Tally, 4> tallies{};
    std::int64_t steps = 0;
    std::int64_t episodes = 0;
    std::int64_t updates = 0;
    const auto caller = std::this_thread::get_id();
    TrainOptions options{
        .steps = 200, .environments = 4, .threads = way == 0 ? 1 : 3, .samplers = way == 2 ? 2 : 0};
    options.on_step = [&](const StepEvent& event) {
      Tally& tally = tallies.at(event.environment);
      REQUIRE((event.steps == ++steps && std::this_thread::get_id() == caller));
      tally.count += 1;
      REQUIRE(
          (event.observation[0] == tally.count - 1 && event.next_observation[0] == tally.count));
      REQUIRE((event.action[0] >= 2 && event.reward == event.action[0] &&
               event.truncated == (tally.count == 3)));
      tally.total += event.reward;
    };
    options.on_episode = [&](const EpisodeEvent& event) {
      Tally& tally = tallies.at(event.environment);
      REQUIRE((event.steps == steps && event.length == 3 && event.episode_return == tally.total));
      REQUIRE(event.terminated == (tally.episodes % 2 == 0));
      tally = {.episodes = tally.episodes + 1};
      ++episodes;
    };
    options.on_update = [&](const UpdateEvent& event) {
      REQUIRE((event.steps == steps && event.updates > updates &&
               event.metrics.find("train/gradient_norm")));
      updates = agent.updates();
    };
    const TrainResult result = train(agent, [] { return Counter(); }, options);
    CHECK((result.steps == steps && result.episodes == episodes && result.updates == updates &&
           !result.stopped));
    CHECK((episodes > 60 && updates > 90));
  }
}

TEST_CASE("Any callback stops a run as if it had been that long", "[run]") {
  const auto stop_at_30 = [](const auto& event) {
    return event.steps == 30 ? Flow::stop : Flow::proceed;
  };
  const auto run = [](TrainOptions options) {
    auto agent = small_td3();
    Counter environment;
    options.evaluation = EvaluationSchedule{.every = 15, .episodes = 1, .final_episodes = 2};
    options.progress_seconds = 0;
    const TrainResult result = train(agent, environment, options);
    CHECK((result.steps == 30 && result.stopped == (options.steps > 30) && result.score));
    return agent.policy().weights();
  };
  const Weights expected = run({.steps = 30});
  CHECK(run({.steps = 1000, .on_step = stop_at_30}) == expected);
  CHECK(run({.steps = 1000, .on_episode = stop_at_30}) == expected);
  CHECK(run({.steps = 1000, .on_update = stop_at_30}) == expected);
  CHECK(run({.steps = 1000, .on_evaluation = stop_at_30}) == expected);
  CHECK(run({.steps = 1000, .on_progress = stop_at_30}) == expected);
  CHECK(run({.steps = 1000,
             .checkpoint = {.path = ScratchFolder() / "run", .every = 15},
             .on_checkpoint = stop_at_30}) == expected);
  CHECK(run({.steps = 30, .on_step = std::function<void(const StepEvent&)>()}) == expected);
}

TEST_CASE("A run is logged to the host's sink", "[run]") {
  auto agent = small_td3();
  Counter environment;
  std::vector<std::string> lines;
  agent.set_log([&](LogLevel, std::string_view line) { lines.emplace_back(line); });
  train(agent, environment, {.steps = 12, .evaluation = EvaluationSchedule{.every = 100}});
  REQUIRE(lines.size() == 2);
  CHECK(lines[0].starts_with("mean return "));
  CHECK(lines[1] == "trained for 12 steps and 1 updates");

  auto idle = small_td3();
  idle.set_log([&](LogLevel, std::string_view line) { lines.emplace_back(line); });
  train(idle, environment, {.steps = 1});
  CHECK(lines.back().starts_with("nothing was learned"));
}

TEST_CASE("A callback that could never be called is refused", "[run]") {
  auto agent = small_td3();
  TrainOptions options{.steps = 10, .on_evaluation = [](const EvaluationEvent&) {}};
  CHECK_REFUSED("on_evaluation would never be called", train(agent, Counter(), options));
  options.evaluation = EvaluationSchedule{.every = 0};
  CHECK_REFUSED("on_evaluation would never be called", train(agent, Counter(), options));
}

}  // namespace tandem::test
