#include "support/algorithms.hpp"

namespace tandem::test {

TEST_CASE("A subscriber gets each whole round's weights once, and none from within a round",
          "[agent]") {
  Ppo agent({Box({1}), Discrete(2)}, {.batch_size = 4, .rollout_steps = 8, .epochs = 2});
  detail::AgentCore& core = detail::core_of(agent);
  detail::WeightSubscription subscription(core.learner().publisher());
  detail::ActingNetwork copy = detail::make_acting_network(core.spec());
  CHECK(!subscription.refresh(copy));

  for (std::int64_t round = 1; round <= 2; ++round) {
    const Weights before = agent.policy().weights();
    for (int step = 0; step < 8; ++step)
      agent.observe({.reward = agent.act(1)[0], .next_observation = 1});
    agent.update({.minibatches = 3});
    subscription.refresh(copy);
    CHECK(copy.policy().weights() == before);

    agent.update();
    CHECK(subscription.refresh(copy) == 8 * round);
    CHECK((copy.version() == 4 * round && copy.policy().weights() == agent.policy().weights()));
    CHECK((agent.policy().weights() != before && !subscription.refresh(copy)));
  }
}

}  // namespace tandem::test
