#include <Eigen/Core>

#include "support/algorithms.hpp"

namespace tandem::test {
namespace {

detail::Replay& replay_of(Agent& agent) { return driver_of<detail::ReplayDriver>(agent).replay(); }

}  // namespace

TEST_CASE("10,000 entities report out of order and vanish, and each reward meets its action",
          "[agent]") {
  Ddpg agent({Box({1}), Box({1}, -1, 1)}, {.network = {.hidden = {4}}, .warmup_steps = 1'000'000});
  struct Entity {
    StreamId id;
    float action = not_a_number;
  };
  std::vector<Entity> alive;
  Random random(1);
  Index answered = 0;
  for (StreamId spawned = 0; spawned < 10'000 || !alive.empty();) {
    if (spawned < 10'000 && alive.size() < 300) alive.push_back({spawned++});
    Entity& entity = alive[random.below(std::ssize(alive))];
    const StreamId stream = entity.id * 1'000'003;
    const Index fate = random.below(10);
    bool gone = fate == 0;
    if (gone) {
      agent.end(stream);
    } else if (std::isnan(entity.action)) {
      entity.action = agent.act_for(stream, entity.id)[0];
    } else {
      gone = fate == 1;
      agent.observe_for(stream, {std::exchange(entity.action, not_a_number), entity.id, gone});
      CHECK_FALSE(++answered != agent.steps());
    }
    if (!gone) continue;
    entity = alive.back();
    alive.pop_back();
  }
  CHECK(agent.open_streams() == 0);
  REQUIRE(replay_of(agent).size() == answered);
  const Transitions stored = replay_of(agent).sample(100'000, random);
  CHECK(distance(stored.rewards, stored.actions) < 1e-6);
  CHECK(distance(stored.observations, stored.next_observations) == 0);
}

TEST_CASE("Calls out of order fail at once, in plain words", "[agent]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    Agent agent = algorithm.config().make_agent({Box({1}), algorithm.action()});
    agent.act_for(7, 0);
    CHECK_REFUSED("act() was called twice for stream 7", agent.act_for(7, 0));
    CHECK_REFUSED("no action to answer for stream 8", agent.observe_for(8, {1, 0}));
    agent.observe_for(7, {1, 0});
    CHECK_REFUSED("no action to answer for stream 7", agent.observe_for(7, {1, 0}));
    CHECK(agent.steps() == 1);
  }
}

TEST_CASE("A stream that crashes leaves no invented step, and the others learn on", "[agent]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    Agent agent = algorithm.config().make_agent({Box({1}), algorithm.action()});
    const auto play = [&](StreamId stream, bool last) {
      agent.act_for(stream, stream);
      agent.observe_for(stream, {.reward = 1, .next_observation = stream, .truncated = last});
    };
    for (int step = 0; step < 3; ++step) play(1, false);
    agent.act_for(1, 1);
    agent.end(1);
    CHECK((agent.steps() == 3 && agent.open_streams() == 0));
    CHECK_REFUSED("no action to answer", agent.observe_for(1, {1, 1}));
    if (dynamic_cast<detail::ReplayDriver*>(&detail::core_of(agent).driver()) != nullptr) {
      Random random;
      const Transitions stored = replay_of(agent).sample(30, random);
      CHECK(replay_of(agent).size() == 3);
      CHECK(distance(stored.rewards, std::vector(30, 1)) == 0);
      CHECK(distance(stored.discounts, std::vector(30, 0.99)) == 0);
    }
    for (int step = 0; step < 60; ++step) {
      play(2 + step % 2, step % 4 > 1);
      agent.update();
    }
    CHECK(agent.updates() > 0);
  }
}

TEST_CASE("A batch does what its streams would do one by one", "[agent]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    const EnvironmentSpec spec{Box({2}), algorithm.discrete ? Discrete(3) : algorithm.action(),
                               algorithm.discrete};
    Agent single = algorithm.config().make_agent(spec);
    Agent batched = algorithm.config().make_agent(spec);
    std::vector<StreamId> streams{5, 0, 9, 2};
    const Matrix masks =
        spec.masked ? matrix(4, 3, {1, 0, 1, 0, 1, 1, 0, 0, 1, 1, 1, 0}) : Matrix(4, 0);
    Random random(1);
    for (int step = 0; step < 30; ++step) {
      random.shuffle(std::span(streams));
      const Matrix seen = random_matrix(4, 2, random);
      const Matrix next = random_matrix(4, 2, random);
      const std::vector<bool> ends{step % 2 == 0, false, step % 3 == 0, true};
      const Matrix actions = batched.act_batch(streams, seen, masks);
      batched.observe_batch(streams, {.rewards = {1, 2, 3, 4},
                                      .next_observations = next,
                                      .terminated = ends,
                                      .next_masks = masks});
      for (Index i = 0; i < 4; ++i)
        CHECK(distance(single.act_for(streams[i], seen.row(i), masks.row(i)), actions.row(i)) <
              1e-4);
      for (Index i = 0; i < 4; ++i)
        single.observe_for(
            streams[i], {1.0 + static_cast<double>(i), next.row(i), ends[i], false, masks.row(i)});
      CHECK(single.update() == batched.update());
    }
    CHECK(batched.updates() > 0);
    CHECK(distance(flat(batched.policy().weights()), flat(single.policy().weights())) < 1e-4);
  }
}

TEST_CASE("A batch with one fault is refused whole", "[agent]") {
  Dqn agent({Box({2}), Discrete(2)});
  const std::vector<std::uint32_t> streams{4, 5, 6};
  const Eigen::MatrixXd good = Eigen::MatrixXd::Ones(3, 2);
  Eigen::MatrixXd bad = good;
  bad(2, 1) = not_a_number;
  CHECK_REFUSED("stream 6: observation[1] is nan", agent.act_batch(streams, bad));
  CHECK_REFUSED("are they transposed?", agent.act_batch(streams, good.transpose()));
  CHECK_REFUSED("are 4 values, but 3 streams need 2 each",
                agent.act_batch(streams, good.topRows(2)));
  CHECK_REFUSED("differing lengths",
                agent.act_batch(streams, std::vector<std::vector<int>>{{1}, {2, 3, 4}, {5, 6}}));
  CHECK_REFUSED("stream 4 twice", agent.act_batch({4, 5, 4}, good));
  CHECK_REFUSED("at least 0", agent.act_batch(std::vector<StreamId>{4, -1, 6}, good));
  CHECK(agent.act_batch({}, {}).rows() == 0);
  CHECK(agent.open_streams() == 0);

  agent.act_batch(streams, good);
  CHECK_REFUSED("stream 6: observation[1] is nan", agent.observe_batch(streams, {{0, 0, 0}, bad}));
  CHECK_REFUSED("terminated[1] is 2", agent.observe_batch(streams, {{0, 0, 0}, good, {0, 2, 0}}));
  CHECK_REFUSED("for stream 7",
                agent.observe_batch(std::vector<StreamId>{4, 5, 7}, {{0, 0, 0}, good}));
  CHECK(agent.steps() == 0);
  agent.observe_batch(streams, {{0, 0, 0}, good});
  CHECK(agent.steps() == 3);
}

TEST_CASE("What was stored does not change with its source", "[agent]") {
  Dqn agent({Box({2, 3}), Discrete(2)});
  Eigen::Matrix<double, 2, 3> state{{1, 2, 3}, {4, 5, 6}};
  agent.act(state);
  state *= 10;
  agent.observe({.next_observation = state});
  state.setZero();
  Random random;
  const Transitions stored = replay_of(agent).sample(1, random);
  CHECK(distance(stored.observations, {1, 2, 3, 4, 5, 6}) == 0);
  CHECK(distance(stored.next_observations, {10, 20, 30, 40, 50, 60}) == 0);
  CHECK_REFUSED("has 4 values", agent.act(state.leftCols(2)));
}

}  // namespace tandem::test
