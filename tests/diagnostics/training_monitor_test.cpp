#include "support/walk.hpp"

namespace tandem::test {
namespace {

/// The warnings of a run of a small network on a walk.
Warnings diagnose(const char* algorithm, std::vector<std::string> settings, const Walk& walk,
                  std::int64_t steps = 20'000) {
  settings.insert(settings.begin(), {detail::text("algorithm=", algorithm), "network.hidden=[4]"});
  Agent agent = Config::parse("{}", settings).make_agent(walk.spec());
  const Warnings warnings(agent);
  train(agent, [&] { return walk; }, {.steps = steps});
  return warnings;
}

/// Its rewards are noise, so nothing can be learned.
Walk lottery(Space actions) {
  return {.actions = std::move(actions),
          .meddle = [random = Random(1)](Step<>& step) mutable { step.reward = random.normal(); }};
}

}  // namespace

TEST_CASE("A run that learns draws no warning", "[diagnostics]") {
  CHECK(diagnose("ppo", {"learning_rate=0.01", "epochs=2"}, {}, 30'000).text().empty());
  CHECK(diagnose("td3", {"update_every=16", "batch_size=16"}, {.actions = Box({1}, -1, 1)})
            .text()
            .empty());
}

TEST_CASE("Zero rewards and endless episodes are each reported once", "[diagnostics]") {
  const Walk idle{.length = -1, .meddle = [](Step<>& step) { step = {{0, 1}}; }};
  for (const std::int64_t steps : {3000, 30'000}) {
    const Warnings warnings = diagnose("dqn", {"update_every=500"}, idle, steps);
    CHECK(warnings.count("was 0, so there is nothing to learn from") == 1);
    CHECK(warnings.count("a higher epsilon") == 1);
    CHECK(warnings.count("no episode has ended") == 1);
  }
}

TEST_CASE("Inputs of very different scales name the option that the algorithm has",
          "[diagnostics]") {
  const Walk walk{.meddle = [](Step<>& step) { step.observation[1] = 5000; }};
  const Warnings warnings = diagnose("impala", {}, walk, 3000);
  CHECK(warnings.count("observation 'idle'[0] is about 5000") == 1);
  CHECK(warnings.count("Set normalize_observations") == 1);
  CHECK(diagnose("impala", {"normalize_observations=true"}, walk, 3000).count("scales") == 0);
  CHECK(diagnose("dqn", {"update_every=500"}, walk, 3000).count("Set normalize_observations") == 1);
}

TEST_CASE("Bounds that only stand for any number draw a warning with the remedy", "[diagnostics]") {
  const Walk wide{.actions = Box({1}, -100, 100)};
  CHECK(diagnose("ppo", {}, wide, 100).count("set distribution to gaussian") == 1);
  CHECK(diagnose("sac", {}, wide, 100).count("narrow the bounds") == 1);
  for (const char* chosen : {"distribution=gaussian", "distribution=beta"})
    CHECK(diagnose("ppo", {chosen}, wide, 100).count("spans") == 0);
}

TEST_CASE("A run that is not learning says which sign it shows", "[diagnostics]") {
  const Warnings saturated =
      diagnose("impala", {"distribution=gaussian", "distribution.initial_deviation=100"},
               lottery(Box({1}, -1, 1)));
  CHECK(saturated.count("action[0] is saturated") == 1);
  CHECK(saturated.count("entropy") == 0);

  const Warnings blind = diagnose("ppo", {"epochs=1", "gamma=0"}, lottery(Discrete(2)), 30'000);
  CHECK(blind.count("the critic explains nothing") == 1);

  const Warnings collapsed = diagnose("impala", {"learning_rate=3", "entropy_coefficient=0"},
                                      lottery(Discrete(2)), 30'000);
  CHECK(collapsed.count("Raise entropy_coefficient") == 1);

  const Warnings exploded =
      diagnose("ddpg", {"learning_rate=300", "batch_size=8"}, lottery(Box({1}, -1, 1)), 1200);
  CHECK(exploded.count("the values have exploded") == 1);
}

}  // namespace tandem::test
