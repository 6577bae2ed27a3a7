#include "support/algorithms.hpp"

namespace tandem::test {
namespace {

/// With observation 0 the action is the output bias, so it shows an episode's perturbation.
template <class B>
Es<B> bias_only_es(std::int64_t population) {
  return Es<B>({Box({1}), Box({1})}, {.learning_rate = 0.1,
                                      .network = {.hidden = {}, .output_scale = 0},
                                      .optimizer = Sgd{},
                                      .population = population,
                                      .sigma = 0.5});
}

}  // namespace

TEMPLATE_TEST_CASE(
    "Each episode has its own mirrored perturbation, and the step follows their ranks",
    "[algorithms]", EVERY_BACKEND) {
  auto agent = bias_only_es<TestType>(4);
  std::array<float, 4> shifts{};
  for (int stream = 0; stream < 4; ++stream) {
    shifts.at(stream) = agent.act_for(stream, 0)[0];
    agent.observe_for(
        stream, {.reward = std::array{1000, 3, 1, 0}.at(stream) * 1.0, .next_observation = 0});
  }
  CHECK((shifts[0] == -shifts[1] && shifts[2] == -shifts[3] && shifts[0] != shifts[2]));
  for (int stream = 3; stream >= 0; --stream) {
    CHECK(agent.update() == 0);
    CHECK(agent.act_for(stream, 0)[0] == shifts.at(stream));
    agent.observe_for(
        stream, {.reward = stream == 3 ? 2.0 : 0.0, .next_observation = 0, .terminated = true});
  }
  REQUIRE(agent.update() == 1);
  // The returns are 1000, 3, 1 and 2.
  const double ascent =
      (0.5 * shifts[0] + shifts[1] / 6 - 0.5 * shifts[2] - shifts[3] / 6) / (4 * 0.5 * 0.5);
  CHECK(distance(agent.policy().act(0), 0.1 * ascent) < 1e-6);
}

TEST_CASE("A new episode is perturbed around weights that the user has overwritten",
          "[algorithms]") {
  auto agent = bias_only_es<Dense>(2);
  const float shift = agent.act_for(0, 0)[0];
  agent.act_for(1, 0);
  agent.model().parameter("output.bias").write({{1}, {10}});
  CHECK(distance(agent.act_for(2, 0), 10 + shift) < 1e-6);
}

TEST_CASE("An abandoned member is played again, and a stale episode is not scored",
          "[algorithms]") {
  auto agent = bias_only_es<Dense>(2);
  const auto finish = [&](StreamId stream) {
    agent.observe_for(stream, {.next_observation = 0, .terminated = true});
    return agent.update();
  };
  const float first = agent.act_for(0, 0)[0];
  agent.end(0);
  agent.act_for(1, 0);
  CHECK(agent.act_for(2, 0)[0] == first);
  agent.act_for(3, 0);
  CHECK(finish(1) == 0);
  CHECK(finish(2) == 1);
  CHECK(agent.act_for(4, 0)[0] != first);
  CHECK(finish(3) == 0);
  CHECK(finish(4) == 0);
}

}  // namespace tandem::test
