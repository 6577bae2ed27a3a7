#include <set>

#include "support/walk.hpp"

namespace tandem::test {

TEST_CASE("No minibatch is under half the size, and an epoch still has every step once",
          "[drivers]") {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const bool sequences = trial % 2 == 0;
    std::vector<RolloutSegment> segments;
    Index rows = 0;
    for (Index count = 1 + random.below(30); count > 0; --count)
      rows += segments.emplace_back(RolloutSegment{rows, 1 + random.below(8)}).steps + 1;
    std::vector<float> numbers(rows);
    std::iota(numbers.begin(), numbers.end(), 0.0F);
    const Matrix states(std::ssize(segments), sequences ? 1 : 0);
    const ConstMatrixView column = detail::as_column(numbers);
    const RolloutBatch rollout{
        {{.observations = column, .states = states}, column, column, numbers, numbers, numbers},
        numbers,
        numbers,
        segments};
    const Index size = 1 + random.below(40);
    detail::MinibatchSampler sampler;
    std::set<float> dealt;
    Index steps = 0;
    for (sampler.start(rollout, 1); sampler.remain();) {
      const Minibatch batch = sampler.next(rollout, {.batch_size = size}, random);
      CHECK(batch.rows() >= std::min(size / 2, rollout.steps()));
      dealt.insert(batch.values.begin(), batch.values.end());
      steps += batch.rows();
    }
    CHECK((steps == rollout.steps() && std::ssize(dealt) == steps));
  }
}

TEST_CASE("A metric is the mean over its round's updates", "[drivers]") {
  // A round of four updates, against four rounds of one on the same draws.
  const auto losses = [](std::int64_t updates_per_round) {
    Dqn agent(CartPole::spec(), {.batch_size = 4,
                                 .warmup_steps = 0,
                                 .update_every = updates_per_round,
                                 .updates_per_round = updates_per_round,
                                 .epsilon = 1});
    std::vector<double> seen;
    for (int step = 0; step < 8; ++step) {
      agent.act({step, 0, 0, 0});
      agent.observe({.reward = 1.0 * step, .next_observation = {step + 1, 0, 0, 0}});
    }
    while (agent.update({.minibatches = updates_per_round}) > 0)
      seen.push_back(agent.metrics().find("train/loss").value_or(0));
    return seen;
  };
  const std::vector<double> each = losses(1);
  const std::vector<double> means = losses(4);
  REQUIRE((each.size() == 8 && means.size() == 2));
  CHECK(std::abs(means[0] - std::accumulate(each.begin(), each.begin() + 4, 0.0) / 4) < 1e-9);
  CHECK(std::abs(means[1] - std::accumulate(each.begin() + 4, each.end(), 0.0) / 4) < 1e-9);
}

TEST_CASE("Batch norm's statistics take a step for each minibatch of a rollout", "[drivers]") {
  // The input never varies, so each step takes a tenth off the running variance.
  for (const auto& [batch_size, steps] : {std::pair(1000, 1), {100, 10}}) {
    Walk walk{.length = 2000};
    Ppo agent(walk.spec(),
              {.network = {.hidden = {4},
                           .embedders = {{"idle", Embedder{.layers = {{1}}, .batch_norm = true}}}},
               .batch_size = batch_size,
               .rollout_steps = 1000,
               .epochs = 1});
    const Weights weights = train(agent, walk, {.steps = 1000}).policy.weights();
    CHECK(distance(weights.at("embedders.idle.0.norm.running_var").values, std::pow(0.9, steps)) <
          1e-5);
  }
}

}  // namespace tandem::test
