#include "support/scenery.hpp"
#include "support/testing.hpp"

namespace tandem::test {
namespace {

const Space seen_foes = Dict({{"self", Box({2})}, {"foes", Box({6, 3})}});

NetworkOptions over_foes(const Entities& entities) {
  return {.hidden = {5},
          .output_scale = 1,
          .embedders = {{"foes", {.layers = {{8}}, .entities = entities}}}};
}

}  // namespace

TEST_CASE("A policy's action depends on which entities there are, and not on their places",
          "[nn]") {
  for (const Entities& entities :
       {Entities{}, Entities{PoolType::average}, Entities{.attention = 1}}) {
    Ppo agent(
        {seen_foes, Box({2})},
        {.network = over_foes(entities), .normalize_observations = true, .rollout_steps = 64});
    // Only the first places are ever filled, with numbers far from 0.
    Random random(1);
    std::vector<float> observation(seen_foes.size());
    for (int step = 0; step < 130; ++step) {
      const Action action = agent.act(observation);
      for (Index i = 0; i < 8; ++i) observation[i] = static_cast<float>(50 + 20 * random.normal());
      agent.observe({.reward = action[0], .next_observation = observation});
      agent.update();
    }
    Policy policy = agent.policy();
    CHECK(std::abs(policy.weights().at("normalizer.scale").values.back() * std::hypot(50, 20) - 1) <
          0.1);
    const Action expected = policy.act(observation);
    for (int turn = 0; turn < 5; ++turn) {
      std::rotate(observation.begin() + 2, observation.begin() + 5, observation.end());
      CHECK(distance(policy.act(observation), expected) < 1e-6);
    }
    for (const char* name : {"normalizer.mean", "normalizer.scale"}) {
      Weights imported = policy.weights();
      imported.at(name).values.back() = 7;
      CHECK_REFUSED("is in a list of entities", policy.with_weights(imported));
    }
    std::fill(observation.begin() + 2, observation.end(), 0.0F);
    CHECK(distance(policy.act(observation), expected) > 1e-3);
  }
}

TEST_CASE("An absent entity changes nothing, however long the list may be", "[nn]") {
  const auto outputs = [](Index places) {
    DenseNetwork network({Dict({{"self", Box({2})}, {"foes", Box({places, 3})}}), 2,
                          over_foes({PoolType::average, 1})});
    Matrix row(1, 2 + 3 * places);
    std::iota(&row(0, 0), &row(0, 0) + 8, -3.5F);
    return flat(network.evaluate({row}));
  };
  CHECK(distance(outputs(2), outputs(9)) < 1e-6);
}

TEST_CASE("A list that cannot work is refused by name", "[nn]") {
  const auto with = [](const Space& observation, const Embedder& embedder) {
    return DenseNetwork({observation, 1, {.embedder = embedder}});
  };
  CHECK_REFUSED("needs a Box of [entities, features], not real [2]",
                with(seen_foes, {.entities = Entities()}));
  CHECK_REFUSED("batch_norm", with(Box({4, 3}), {.batch_norm = true, .entities = Entities()}));
  CHECK_REFUSED("have to be linear",
                with(Box({4, 3}), {.layers = {{4, 2}}, .entities = Entities()}));
  CHECK_REFUSED("entities.heads",
                with(Box({4, 3}), {.layers = {{6}}, .entities = {{.attention = 1}}}));
  CHECK_REFUSED(
      "lower batch_size",
      Ppo({Box({10'000, 2}), Discrete(2)},
          {.network = {.embedder = {{.layers = {{4}}, .entities = {{.attention = 1, .heads = 1}}}}},
           .batch_size = 8192,
           .rollout_steps = 8192}));
  CHECK_REFUSED("needs 'attention'", with(Box({4, 3}), {.entities = {{.heads = 2}}}));
  CHECK_REFUSED("only the critic takes it as a list",
                Ppo({seen_foes, Box({1})},
                    {.critic_network = over_foes({}), .normalize_observations = true}));
}

}  // namespace tandem::test
