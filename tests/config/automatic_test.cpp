#include "support/reference.hpp"
#include "support/scenery.hpp"

namespace tandem::test {
namespace {

Json chosen(const EnvironmentSpec& spec, std::int64_t steps,
            const std::vector<std::string>& settings = {}) {
  return Json::parse(Config::automatic(spec, steps, settings, registry()).to_json());
}

}  // namespace

TEST_CASE("auto picks an algorithm that suits the spaces and the steps", "[config]") {
  const auto algorithm = [](const EnvironmentSpec& spec, std::int64_t steps,
                            const std::vector<std::string>& settings = {}) {
    return chosen(spec, steps, settings)["algorithm"].get<std::string>();
  };
  CHECK(algorithm(Pendulum::spec(), 100'000) == "sac");
  CHECK(algorithm(Pendulum::spec(), 10'000'000) == "ppo");
  CHECK(algorithm(Pendulum::spec(), 100'000, {"environments=1024"}) == "ppo");
  CHECK(algorithm(Pendulum::spec(), 100'000, {"network.recurrent=gru"}) == "ppo");
  CHECK(algorithm(Pendulum::spec(), 100'000, {"Clip_Range=0.1"}) == "ppo");
  CHECK(algorithm(Pendulum::spec(), 100'000, {"algorithm=TD3"}) == "td3");
  CHECK(algorithm({Box({3}), Box({1})}, 100'000) == "ppo");
  CHECK(algorithm({Box({3}), Box({1}, -100, 100)}, 100'000) == "ppo");
  CHECK(algorithm(CartPole::spec(), 100'000) == "ppo");
  CHECK(algorithm({Discrete(48), Discrete(4)}, 100'000) == "dqn");
  CHECK(algorithm({Discrete(48), Discrete(4)}, 100'000'000) == "pqn");
}

TEST_CASE("auto leaves what a config sets, and says what it chose", "[config]") {
  const Config config = Config::parse(
      R"({"defaults": "auto", "env": "CartPole-v1", "steps": 100000, "Environments": 100,
          "normalize_rewards": false, "adaptive_kl": null, "NETWORK": {"hidden": [7]}})",
      {"learning_rate=0.5"});
  const Json all = Json::parse(config.to_json());
  CHECK(all["environments"] == 100);
  CHECK(all["normalize_rewards"] == false);
  CHECK(all["adaptive_kl"].is_null());
  CHECK(all["network"]["hidden"] == Json::array({7}));
  CHECK(all["learning_rate"] == 0.5);
  CHECK(all["normalize_observations"] == true);
  CHECK(all["rollout_steps"] == 2400);
  const auto lines = [&](std::string_view start) {
    return std::ranges::count_if(config.choices(),
                                 [&](const auto& line) { return line.starts_with(start); });
  };
  CHECK(lines("rollout_steps = 2400: ") == 1);
  CHECK(lines("network.activation = ") == 1);
  CHECK(lines("learning_rate") + lines("network.hidden") == 0);
}

TEST_CASE("auto gives TD7 and quantile critics a Huber loss that suits normalised rewards",
          "[config]") {
  const auto loss = [](const std::vector<std::string>& settings) {
    return chosen(Pendulum::spec(), 100'000, settings)["loss"];
  };
  CHECK(loss({"algorithm=td7"})["threshold"] == 0.01);
  CHECK(loss({"quantiles=8"})["threshold"] == 0.01);
  CHECK(loss({"algorithm=td7", "normalize_rewards=false"})["threshold"] == 1);
  CHECK(loss({}) == "squared");
}

TEST_CASE("What auto chose is stored, so a later rule cannot change it", "[config]") {
  const std::string stored =
      Config::parse(R"({"defaults": "auto", "env": "Pendulum-v1", "steps": 50000})").to_json();
  CHECK_FALSE(Json::parse(stored).contains("defaults"));
  CHECK(Config::parse(stored).to_json() == stored);
  CHECK(Config::parse(stored, {"defaults=auto"}).choices().empty());
}

TEST_CASE("Threads change none of auto's choices", "[config]") {
  for (const EnvironmentSpec& spec : {CartPole::spec(), Pendulum::spec()}) {
    Json threaded = chosen(spec, 100'000, {"threads=12"});
    CHECK(threaded["environments"].is_number());
    threaded["threads"] = 1;
    CHECK(threaded == chosen(spec, 100'000));
  }
}

TEST_CASE("auto names what it lacks", "[config]") {
  CHECK_REFUSED("needs 'steps'", Config::parse(R"({"defaults": "auto", "env": "CartPole-v1"})"));
  CHECK_REFUSED("Config::automatic", Config::parse(R"({"defaults": "auto", "steps": 10})"));
  CHECK_REFUSED("Did you mean 'auto'?", Config::parse(R"({"defaults": "atuo"})"));
  CHECK_REFUSED("Did you mean 'defaults'?",
                Config::parse(R"({"default": "auto", "algorithm": "ppo"})"));
  CHECK_REFUSED("steps is 0", chosen(CartPole::spec(), 0));
  CHECK_REFUSED("unknown algorithm 'pop'", chosen(CartPole::spec(), 10, {"algorithm=pop"}));
  CHECK_REFUSED("environments is -1", chosen(CartPole::spec(), 10, {"environments=-1"}));
}

TEST_CASE("auto gives an agent for any spaces, steps and settings that one fits", "[config]") {
  const std::vector<Space> observations{
      Box({3}),         Box({60}),        Discrete(5),
      MultiBinary({4}), Image({3, 9, 9}), Dict({{"eye", Image({1, 40, 40})}, {"speed", Box({2})}})};
  const std::vector<Space> actions{
      Discrete(3),
      MultiBinary({2}),
      Box({2}, -1, 1),
      Box({1}, 0, 1e9),
      Box({1}, -1e30, 1e30),
      Box({2}),
      Dict({{"fire", Discrete(2)}, {"aim", Box({1}, -50, 50)}, {"free", Box({1})}})};
  const std::vector<std::string> settings{"seed=1",
                                          "algorithm=ppo",
                                          "algorithm=es",
                                          "algorithm=impala",
                                          "environments=3",
                                          "threads=12",
                                          "batch_size=1",
                                          "batch_size=5000",
                                          "rollout_steps=5",
                                          "network.hidden=[]",
                                          "network.recurrent=lstm",
                                          "critic_learning_rate=0.1",
                                          "normalize_advantages=false"};
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const EnvironmentSpec spec{observations[random.below(std::ssize(observations))],
                               actions[random.below(std::ssize(actions))]};
    const std::string& setting = settings[random.below(std::ssize(settings))];
    const std::int64_t steps = std::llround(std::pow(10, random.uniform(0, 11)));
    INFO(trial << ": " << setting << " for " << steps << " steps");
    Agent agent = Config::automatic(spec, steps, {setting}).make_agent(spec);
    Scenery world{spec};
    world.next();
    CHECK(world.allows(agent.act(world.observation)));
  }
}

}  // namespace tandem::test
