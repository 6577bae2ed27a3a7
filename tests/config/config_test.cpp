#include "support/reference.hpp"

namespace tandem::test {
namespace {

Config least_config(const std::vector<std::string>& settings = {}) {
  return Config::parse(R"({"algorithm": "ppo", "env": "CartPole-v1", "steps": 1000})", settings);
}

Json printed(const Config& config) { return Json::parse(config.to_json()); }

}  // namespace

TEST_CASE("A misspelt or misplaced option is refused with the valid name", "[config]") {
  CHECK_REFUSED("Did you mean 'learning_rate'?", least_config({"learning_rte=1"}));
  CHECK_REFUSED("in network: unknown option 'hiden'. Did you mean 'hidden'?",
                least_config({"network.hiden=[4]"}));
  CHECK_REFUSED("Did you mean 'network.hidden'?", least_config({"hidden=[4]"}));
  CHECK_REFUSED("Did you mean 'gamma', at the top level?", least_config({"network.gamma=0.9"}));
  CHECK_REFUSED("It belongs to dqn, not to ppo", least_config({"double_q=true"}));
  CHECK_REFUSED("unknown option 'beta1'", least_config({"optimizer=sgd", "optimizer.beta1=0.5"}));
  CHECK_REFUSED("needs a 'type'", least_config({"learning_rate=0.1", "learning_rate.to=0"}));
  CHECK_REFUSED(R"("gamma" twice)",
                Config::parse(R"({"algorithm": "ppo", "gamma": 0.9, "gamma": 0.8})"));
}

TEST_CASE("Another library's name is refused with the algorithm's own", "[config]") {
  CHECK_REFUSED("'rollout_steps'. It counts the steps of all environments together",
                least_config({"n_steps=24"}));
  const auto check_advice = [](const std::string& algorithm, const std::string& theirs,
                               const std::string& ours) {
    CHECK_REFUSED("Tandem's name for it is '" + ours + "'",
                  least_config({"algorithm=" + algorithm, theirs + "=1"}));
  };
  check_advice("dqn", "n_steps", "n_step");
  check_advice("impala", "n_steps", "unroll_steps");
  check_advice("ppo", "ent_coef", "entropy_coefficient");
  check_advice("sac", "ent_coef", "alpha");
  check_advice("es", "Num-Envs", "environments");
  check_advice("td3", "buffer_size", "replay.capacity");
  check_advice("ppo", "network.net_arch", "network.hidden");
  check_advice("ppo", "train_batch_size", "rollout_steps");
  check_advice("sac", "train_batch_size", "batch_size");
  CHECK_REFUSED("an option that ppo does not have", least_config({"buffer_size=1"}));
  CHECK_REFUSED("an option that es does not have", least_config({"algorithm=es", "n_steps=1"}));
}

TEST_CASE("A bad value in a config is refused with its key and the rule", "[config]") {
  CHECK_REFUSED("gamma is 2, but must be at least 0 and at most 1", least_config({"gamma=2"}));
  CHECK_REFUSED("epochs is 2.5, but must be a whole number", least_config({"epochs=2.5"}));
  CHECK_REFUSED("seed is 1e+30", least_config({"seed=1e30"}));
  CHECK_REFUSED("network.hidden is 64, but must be a list", least_config({"network.hidden=64"}));
  CHECK_REFUSED("network.hidden[1] is -1", least_config({"network.hidden=[4,-1]"}));
  CHECK_REFUSED("Did you mean 'tanh'?", least_config({"network.activation=tan"}));
  CHECK_REFUSED("unknown optimizer 'adan'", least_config({"optimizer=adan"}));
  CHECK_REFUSED("needs 'from', 'to', and 'steps' or 'share'",
                least_config({"learning_rate.type=linear"}));
  CHECK_REFUSED("the config has no 'steps'", Config::parse(R"({"algorithm": "ppo",
      "clip_range": {"type": "linear", "from": 1, "to": 0, "share": 1}})"));
  CHECK(least_config({"seed=9223372036854775807"}).seed() ==
        std::numeric_limits<std::int64_t>::max());
  CHECK_REFUSED("below 2^63", least_config({"seed=9223372036854775808"}));
  CHECK_REFUSED("gamma is null", least_config({"gamma=null"}));
  CHECK_REFUSED("KEY=VALUE", least_config({"gamma"}));
  CHECK_REFUSED("line 2", Config::parse("{\n\"algorithm\" \"ppo\"}"));
  CHECK_REFUSED("line 2", Config::parse("{\n\"algorithm\": 5}"));
  CHECK_REFUSED("needs an 'algorithm'", Config::parse("{}"));
  CHECK_REFUSED("nested more than", Config::parse(std::string(100'000, '[')));
  CHECK_REFUSED("add_backend<Torch>", least_config({"backend=torch"}).make_agent());
}

TEST_CASE("Every preset builds, and prints as a config that reads back the same", "[config]") {
  REQUIRE(Config::presets().size() >= 9);
  for (const std::string& name : Config::presets()) {
    INFO(name);
    const Config config = Config::load(name, {}, registry());
    const std::string before = config.to_json();
    CHECK(Config::parse(before, {}, registry()).to_json() == before);
    if (!detail::entries_of(registry()).backends.contains(config.backend())) continue;
    // Building an agent does not change the config.
    if (config.env().starts_with("gym:")) continue;  // Those need Python, and have their scores.
    CHECK(config.make_agent().policy().weights() == config.make_agent().policy().weights());
    CHECK(config.to_json() == before);
  }
}

TEST_CASE("A share of the run becomes steps once", "[config]") {
  const Config config = Config::load("bench-dqn", {"steps=1000"});
  CHECK(printed(config)["epsilon"]["steps"] == 160);
  CHECK(printed(Config::parse(config.to_json(), {"steps=5000"}))["epsilon"]["steps"] == 160);
}

TEST_CASE("A setting changes one value and leaves its neighbours", "[config]") {
  const Json config =
      printed(least_config({"optimizer=rmsprop", "optimizer.alpha=0.5", "network.hidden=[7]"}));
  CHECK(config["optimizer"] == Json({{"type", "rmsprop"},
                                     {"alpha", 0.5},
                                     {"epsilon", 1e-8},
                                     {"momentum", 0},
                                     {"weight_decay", 0}}));
  CHECK(config["network"]["activation"] == "tanh");
}

TEST_CASE("A config and C++ options build the same agent", "[config]") {
  Agent configured =
      least_config({"seed=4", "network.hidden=[7]", "optimizer=adam", "rollout_steps=100"})
          .make_agent();
  Ppo direct(CartPole::spec(),
             {.seed = 4, .network = {.hidden = {7}}, .optimizer = Adam{}, .rollout_steps = 100});
  CartPole environment;
  CHECK(train(configured, environment, {.steps = 200}).policy.weights() ==
        train(direct, environment, {.steps = 200}).policy.weights());
}

}  // namespace tandem::test
