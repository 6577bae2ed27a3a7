#include "support/testing.hpp"

namespace tandem::test {
namespace {

struct Frozen {
  double shrink = 1;

  static int state_size() { return 0; }
  void update(const OptimizerStep& step) const {
    for (float& weight : step.weights) weight *= static_cast<float>(shrink);
  }
  void fields(Fields& table) {
    table.add("shrink", shrink, "A factor on the weights.", Range::between(0, 1));
  }
};

}  // namespace

TEST_CASE("A config names the user's own parts and sets their options", "[config]") {
  int losses = 0;
  Registry parts;
  parts.add_environment("Mine", [] { return CartPole(); })
      .add_optimizer("frozen", Frozen())
      .add_algorithm<Dqn<>>("my-dqn");
  parts.add_loss("counted", [&](float error) {
    ++losses;
    return SquaredError()(error);
  });
  const std::string json =
      R"({"algorithm": "my-dqn", "env": "Mine", "optimizer": "frozen", "loss": "counted", "warmup_steps": 9})";
  const auto learned = [&](const Config& config) {
    Agent agent = config.make_agent();
    return train(agent, config.environment_factory(), {.steps = 10}).policy.weights();
  };
  CHECK(learned(Config::parse(json, {}, parts)) == Dqn(CartPole::spec()).policy().weights());
  CHECK(losses == 64);
  const Config shrunk =
      Config::parse(Config::parse(json, {"optimizer.shrink=0"}, parts).to_json(), {}, parts);
  CHECK(std::ranges::max(flat(learned(shrunk))) == 0);

  CHECK_REFUSED("optimizer.shrink is 2", Config::parse(json, {"optimizer.shrink=2"}, parts));
  CHECK_REFUSED("unknown algorithm 'my-dqn'", Config::parse(json));
  CHECK_REFUSED("already registered", parts.add_optimizer("adam", Frozen()));
  CHECK_REFUSED("already registered", parts.add_algorithm<Ppo<>>("dqn"));
}

namespace {

/// Options that have the names of shared keys which version 1 lacked.
struct ClashingOptions : DqnOptions {
  int players = 2;
  double precision = 0.5;
  bool defaults = false;

  void fields(Fields& table) {
    DqnOptions::fields(table);
    table.add("players", players, "");
    table.add("precision", precision, "");
    table.add("defaults", defaults, "");
  }
};

/// Options whose defaults are refused, so that a config has to set them.
struct DemandingOptions : DqnOptions {
  int horizon = 0;
  std::string from;

  void fields(Fields& table) {
    DqnOptions::fields(table);
    table.add("horizon", horizon, "", Range::at_least(1));
    table.add("from", from, "");
    if (from.empty()) table.refuse("needs a 'from'");
  }
};

template <class OwnOptions>
struct OwnDqn : Dqn<> {
  using Options = OwnOptions;
  OwnDqn(const EnvironmentSpec& spec, const Options& options, const Dense& backend)
      : Dqn(spec, options, backend) {}
  static void resolve(Options& options) { Dqn::resolve(options); }
};

}  // namespace

TEST_CASE("An algorithm keeps its name and its keys, although later releases use them",
          "[config]") {
  Registry parts;
  parts.add_algorithm<OwnDqn<ClashingOptions>>("PQN");
  const Config config = Config::parse(
      R"({"algorithm": "pqn", "env": "CartPole-v1", "steps": 9, "players": 4, "precision": 0.25, "defaults": true,
          "max_bad_episodes": 3})",
      {}, parts);
  CHECK(config.algorithm() == "PQN");
  CHECK(config.train_options().max_bad_episodes == 3);
  const std::string stored = config.to_json();
  for (const char* member : {R"("players": 4,)", R"("precision": 0.25,)", R"("defaults": true)"})
    CHECK(stored.find(member) != std::string::npos);
  CHECK(Config::parse(stored, {}, parts).to_json() == stored);
  CHECK(config.make_agent().steps() == 0);
}

TEST_CASE("An algorithm may have options that a config has to set", "[config]") {
  Registry parts;
  parts.add_algorithm<OwnDqn<DemandingOptions>>("own");
  const std::string json =
      R"({"algorithm": "own", "env": "CartPole-v1", "steps": 9, "horizon": 5, "from": "north"})";
  CHECK(Config::parse(json, {}, parts).from().empty());
  CHECK_REFUSED("horizon is 0", Config::parse(json, {"horizon=0"}, parts));
  CHECK_REFUSED("Did you mean 'gamma'", Config::parse(json, {"gama=0.5"}, parts));

  // The command's flag is not the algorithm's option, and both are stored.
  const std::string stored = Config::parse(json, {"--from=run"}, parts).to_json();
  CHECK(stored.find(R"("from": "north")") != std::string::npos);
  CHECK(Config::parse(stored, {}, parts).from() == "run");
}

}  // namespace tandem::test
