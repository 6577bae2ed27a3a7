#include "support/scenery.hpp"
#include "support/testing.hpp"
#include "support/walk.hpp"

namespace tandem::test {
namespace {

using Entries = std::vector<std::pair<std::string, Space>>;

Entries old_sensors() {
  return {{"speed", Box({2})}, {"gear", Discrete(3)}, {"eye", Image({1, 5, 5})}};
}

/// Its weights and its statistics are unlike a new agent's.
Policy earlier_policy(const Config& config, const EnvironmentSpec& spec) {
  const Policy fresh = config.make_agent(spec).policy();
  Weights weights = fresh.weights();
  Random random(4);
  for (auto& entry : weights) {
    for (float& value : entry.second.values) value += static_cast<float>(random.uniform(-0.2, 0.2));
  }
  return fresh.with_weights(weights);
}

/// The largest gap in the action fields of `before`, over an episode in which the two policies see
/// the same in the fields that they share. The other fields of `before` are 0.
double gap_in_actions(Policy before, Policy after, double temperature = 0) {
  Scenery world{after.spec()};
  double gap = 0;
  for (std::uint64_t step = 0; step < 20; ++step) {
    for (Policy* policy : {&before, &after}) policy->set_sampling({temperature, step});
    world.next();
    const Sample seen(after.spec().observation, world.observation);
    Sample old_seen(before.spec().observation);
    for (const Field& field : old_seen.space().fields()) {
      if (std::ranges::count(seen.space().fields(), field) > 0)
        old_seen.set(field.name, seen.field(field.name));
    }
    const Action old_action = before.act(old_seen);
    const Action action = after.act(seen);
    for (const Field& field : old_action.space().fields()) {
      if (std::ranges::count(action.space().fields(), field) > 0)
        gap = std::max(gap, distance(action.field(field.name), old_action.field(field.name)));
    }
  }
  return gap;
}

}  // namespace

TEST_CASE("With sensors added, a policy acts as before and then learns to use them", "[policy]") {
  Entries sensors = old_sensors();
  sensors.insert(sensors.begin(), {"lidar", Box({4})});
  sensors.insert(sensors.begin() + 2, {"rear", Image({1, 6, 6})});
  std::vector<std::pair<SmallAlgorithm, std::string>> cases;
  for (const SmallAlgorithm& algorithm : small_algorithms())
    cases.emplace_back(algorithm, "seed=1");
  for (const char* setting :
       {"normalize_observations=true", "history_len=3", "network.hidden=[]", "shared_trunk=true",
        R"(network={"hidden": [], "recurrent": "lstm"})", "network.layer_norm=true",
        R"(network.embedder={"layers": [5], "batch_norm": true})", "network.blocks=1"})
    cases.emplace_back(small_algorithm("ppo"), setting);
  for (const auto& [algorithm, setting] : cases) {
    INFO(algorithm.name << ", " << setting);
    const Config config = algorithm.config({setting});
    const Space action = Dict({{"push", algorithm.action()}});
    const Policy before = earlier_policy(config, {Dict(old_sensors()), action});
    Agent agent = config.make_agent({Dict(sensors), action});
    CHECK(agent.adapt_from(before) ==
          "Kept: observation 'speed', observation 'gear', observation 'eye', action 'push'. "
          "Added: observation 'lidar', observation 'rear'.");
    CHECK(gap_in_actions(before, agent.policy()) < 1e-5);
  }

  const Config config = small_algorithm("ppo").config();
  Agent agent = config.make_agent(Walk().spec());
  agent.adapt_from(earlier_policy(config, {Dict({{"idle", Box({1})}}), Discrete(2)}));
  CHECK(agent.policy().weights().at("hidden.0.weight").values.front() == 0);
  train(agent, [] { return Walk(); }, {.steps = 64});
  CHECK(agent.policy().weights().at("hidden.0.weight").values.front() != 0);
}

TEST_CASE("An added sensor is normalised by its own readings alone", "[policy]") {
  for (const char* name : {"ppo", "es"}) {
    const Config config = small_algorithm(name).config({"normalize_observations=true"});
    Agent agent = config.make_agent(Walk().spec());
    agent.adapt_from(config.make_agent({Dict({{"x", Box({1})}}), Discrete(2)}).policy());
    train(agent, [] { return Walk(); }, {.steps = 200});
    // The first is held to the earlier policy's 0, and the second always reads 0.5.
    CHECK(distance(agent.policy().weights().at("normalizer.mean").values, {0, 0.5}) < 0.01);
  }
}

TEST_CASE("An image keeps its weights when its channels are declared to be last", "[policy]") {
  const Config config = small_algorithm("ppo").config();
  const Policy before = earlier_policy(config, {Image({3, 5, 4}), Discrete(2)});
  Agent agent = config.make_agent({Image({5, 4, 3}).with_channels(Channels::last), Discrete(2)});
  CHECK(agent.adapt_from(before) == "Kept: observation, action.");
  CHECK((agent.policy().weights() == before.weights()));
}

TEST_CASE("A removed sensor counts as 0, and actions keep their outputs by name", "[policy]") {
  const Space push = Box({2}, -1, 1);
  for (const char* name : {"ppo", "sac", "td3"}) {
    const Config config = small_algorithm(name).config();
    const Policy before =
        earlier_policy(config, {Dict({{"lidar", Box({3})}, {"speed", Box({2})}}),
                                Dict({{"push", push}, {"horn", Box({3}, 0, 1)}})});
    Agent agent = config.make_agent(
        {Dict({{"speed", Box({2}, -9, 9)}}), Dict({{"push", push}, {"jump", Box({1}, 0, 1)}})});
    CHECK(agent.adapt_from(before) ==
          "Kept: observation 'speed', action 'push'. Added: action 'jump'. Removed: observation "
          "'lidar', action 'horn'.");
    agent = config.make_agent(
        {Dict({{"speed", Box({2})}}), Dict({{"push", push}, {"jump", Box({1}, 0, 1)}})});
    agent.adapt_from(before);
    CHECK(gap_in_actions(before, agent.policy(), before.can_sample() ? 1 : 0) < 1e-5);
    agent = config.make_agent(
        {Dict({{"speed", Box({2})}}), Dict({{"jump", Box({1}, 0, 1)}, {"push", push}})});
    agent.adapt_from(before);
    CHECK(gap_in_actions(before, agent.policy()) < 1e-5);
  }
}

TEST_CASE("A choice's quantiles go with it when the action gains choices", "[policy]") {
  const auto config = [](const char* count) {
    return small_algorithm("dqn").config({count, "dueling=true"});
  };
  const Policy before = earlier_policy(config("quantiles=2"), {Box({2}), Discrete(2)});
  Agent agent = config("quantiles=2").make_agent({Box({2}), Discrete(3, -1)});
  agent.adapt_from(before);
  const std::vector<float> old = before.weights().at("output.bias").values;
  const std::vector<float> now = agent.policy().weights().at("output.bias").values;
  CHECK(std::ranges::equal(std::span(now).subspan(1, 2), std::span(old).first(2)));
  CHECK(std::ranges::equal(std::span(now).last(5), std::span(old).last(5)));
  CHECK_REFUSED("it has 2 quantiles, but the agent has 3",
                config("quantiles=3").make_agent({Box({2}), Discrete(3)}).adapt_from(before));
}

TEST_CASE("A discrete action that gains choices keeps those that it had, and the value",
          "[policy]") {
  const Config config = small_algorithm("ppo").config({"shared_trunk=true"});
  const Policy before = earlier_policy(config, {Box({2}), Discrete(3)});
  Agent agent = config.make_agent({Box({2}), Discrete(5, -1), true});
  agent.adapt_from(before);
  Policy::State state;
  ActionDetails old_details;
  ActionDetails details;
  before.act(state, {1, 2}, {}, old_details);
  agent.policy().act(state, {1, 2}, {0, 1, 1, 1, 0}, details);
  CHECK(distance(std::span(details.probabilities).subspan(1, 3), old_details.probabilities) < 1e-6);
  CHECK(distance(details.value.value(), old_details.value.value()) < 1e-6);
}

TEST_CASE("A policy that cannot be carried over is refused, and the agent is unchanged",
          "[policy]") {
  const Config config = small_algorithm("ppo").config();
  const EnvironmentSpec spec{Dict({{"speed", Box({2})}}), Box({1}, -1, 1)};
  Agent agent = config.make_agent(spec);
  const Weights start = agent.policy().weights();
  const auto adapt = [&](const Config& other, const EnvironmentSpec& old_spec) {
    return agent.adapt_from(earlier_policy(other, old_spec));
  };
  CHECK_REFUSED("its own name in a Dict", adapt(config, {Box({2}), spec.action}));
  CHECK_REFUSED("shares no field", adapt(config, {Dict({{"speed", Box({3})}}), spec.action}));
  CHECK_REFUSED("shares no field", adapt(config, {spec.observation, Box({1}, -2, 2)}));
  CHECK_REFUSED("network.hidden",
                adapt(small_algorithm("ppo").config({"network.hidden=[9]"}), spec));
  CHECK_REFUSED("another algorithm", adapt(small_algorithm("td3").config(), spec));
  CHECK((agent.policy().weights() == start));
}

}  // namespace tandem::test
