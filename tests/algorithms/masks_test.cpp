#include "support/algorithms.hpp"

namespace tandem::test {

TEMPLATE_TEST_CASE("DQN acts and bootstraps among the legal choices only", "[algorithms]",
                   EVERY_BACKEND) {
  for (const bool double_q : {false, true}) {
    Dqn<TestType> agent({Box({1}), Discrete(3), true},
                        {.gamma = 0.5,
                         .network = {.hidden = {}, .output_scale = 0},
                         .warmup_steps = 50,
                         .epsilon = 0.5,
                         .double_q = double_q});
    agent.model().online().parameter("output.bias").write({{3}, {-5, 100, -2}});
    agent.model().sync().copy();
    CHECK(agent.policy().act(0, {1, 0, 1}).index() == 2);

    std::array<int, 3> counts{};
    for (int step = 0; step < 400; ++step) {
      ++counts.at(agent.act(0, {1, 0, 1}).index());
      agent.observe({.next_observation = 0, .truncated = true, .next_mask = {1, 0, 0}});
    }
    CHECK((counts[0] > 50 && counts[1] == 0 && counts[2] > counts[0]));
    Random random(1);
    CHECK(agent.model().targets(
              driver_of<detail::ReplayDriver>(agent).replay().sample(1, random))[0] == -2.5);
  }
}

TEMPLATE_TEST_CASE("With 1,400 choices, most of them masked, all stays legal and finite",
                   "[algorithms]", EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (!algorithm.discrete) continue;
    INFO(algorithm.name);
    Agent agent = algorithm.config({backend_setting<TestType>(), "network.output_scale=30"})
                      .make_agent({Box({1}), Discrete(1400), true});
    const auto mask_at = [](int step) {
      std::vector<bool> mask(1400);
      for (int i = 0; i <= step % 3; ++i) mask[(step * 37 + i * 411) % 1000] = true;
      return mask;
    };
    const std::vector<float> before = agent.policy().weights().at("output.bias").values;
    for (int step = 0; step < 70; ++step) {
      REQUIRE(mask_at(step)[agent.act(std::sin(step), mask_at(step)).index()]);
      agent.observe({std::cos(step), std::sin(step + 1), step % 4 == 3, false, mask_at(step + 1)});
      agent.update();
    }
    REQUIRE(agent.updates() > 0);
    CHECK(all_finite(agent.policy().weights()));
    for (const auto& metric : agent.metrics()) CHECK(std::isfinite(metric.second));
    // A choice that was never legal gets no gradient, though evolution moves every weight.
    if (algorithm.name != "es")
      CHECK(agent.policy().weights().at("output.bias").values.back() == before.back());
  }
}

TEST_CASE("An empty mask is an error in a live state, and only there", "[algorithms]") {
  Ppo agent({Box({1}), Dict({{"move", Discrete(2)}, {"gear", Discrete(2)}}), true});
  CHECK_REFUSED("no legal choice for action 'gear'", agent.act(0, {1, 1, 0, 0}));
  CHECK_REFUSED("the mask has 0 values", agent.act(0));
  CHECK_REFUSED("mask[1] is 2", agent.act(0, {1, 2, 1, 1}));
  agent.act(0, {1, 1, 1, 1});
  CHECK_REFUSED("no legal choice",
                agent.observe({.next_observation = 0, .next_mask = {0, 0, 1, 1}}));
  CHECK_REFUSED(
      "no legal choice",
      agent.observe({.next_observation = 0, .truncated = true, .next_mask = {0, 0, 1, 1}}));
  agent.observe({.next_observation = 0, .terminated = true, .next_mask = {0, 0, 0, 0}});
  CHECK(agent.steps() == 1);
}

TEST_CASE("An integer, bool or byte that is out of range is refused by name", "[algorithms]") {
  Es agent(
      {Dict({{"gear", Discrete(3)}, {"lamp", MultiBinary()}, {"ram", Image({2})}}), Discrete(2)});
  CHECK_REFUSED("observation 'gear' is 3, but must be a whole number from 0 to 2",
                agent.act({3, 0, 0, 0}));
  CHECK_REFUSED("observation 'lamp' is 0.5", agent.act({0, 0.5, 0, 0}));
  CHECK_REFUSED("observation 'ram'[1] is 256", agent.act({0, 0, 0, 256}));
}

}  // namespace tandem::test
