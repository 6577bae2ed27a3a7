#include "run/evaluation/evaluation_episodes.hpp"
#include "support/testing.hpp"

namespace tandem::test {
namespace {

/// Like most simulators, it can be neither copied nor moved.
struct PinnedCartPole : CartPole {
  PinnedCartPole() = default;
  PinnedCartPole(const PinnedCartPole&) = delete;
  PinnedCartPole& operator=(const PinnedCartPole&) = delete;
};

/// It says that it can be copied, but a copy would not compile.
struct JointedCartPole : CartPole {
  std::vector<std::unique_ptr<int>> bodies;
};

class CartPoleBatch final : public EnvironmentBatch {
 public:
  explicit CartPoleBatch(Index count) : copies_(count) {}

  EnvironmentSpec spec() const override { return CartPole::spec(); }
  Index size() const override { return std::ssize(copies_); }
  void reset(Index index, std::uint64_t seed, const StepBuffers& out) override {
    std::ranges::copy(copies_[index].reset(seed), out.observations.row(index).begin());
  }
  void step(ConstMatrixView actions, const StepBuffers& out) override {
    for (Index i = 0; i < size(); ++i) {
      const auto result = copies_[i].step(Action(spec().action, actions.row(i)));
      std::ranges::copy(result.observation, out.observations.row(i).begin());
      out.rewards[i] = 1;
      out.terminated[i] = result.terminated ? 1 : 0;
      out.truncated[i] = result.truncated ? 1 : 0;
    }
  }

 private:
  std::vector<CartPole> copies_;
};

Ppo<> small_ppo() {
  return Ppo(CartPole::spec(), {.seed = 2,
                                .learning_rate = 0.01,
                                .network = {.hidden = {8}},
                                .rollout_steps = 120,
                                .epochs = 2});
}

template <class Source>
Weights last_weights(Source&& source, const TrainOptions& options) {
  Agent agent = small_ppo();
  train(agent, std::forward<Source>(source), options);
  return agent.policy().weights();
}

}  // namespace

TEST_CASE("Every way of giving environments learns the same weights", "[run]") {
  const TrainOptions three{.steps = 600, .environments = 3};
  CartPole copyable;
  CartPoleBatch native(3);
  const Weights expected = last_weights(copyable, three);
  CHECK(last_weights([] { return PinnedCartPole(); }, three) == expected);
  CHECK(last_weights([] { return std::make_unique<CartPole>(); }, three) == expected);
  CHECK(last_weights([](Index count) { return std::make_unique<CartPoleBatch>(count); }, three) ==
        expected);
  CHECK(last_weights(native, {.steps = 600}) == expected);

  CHECK(last_weights(copyable, {.steps = 600}) != expected);
}

TEST_CASE("Evaluation does not change what is learned, even on the one instance", "[run]") {
  JointedCartPole environment;
  CHECK(last_weights(environment, {.steps = 600, .evaluation = {{.every = 50, .episodes = 2}}}) ==
        last_weights(environment, {.steps = 600}));
}

TEST_CASE("train refuses what it cannot do before it starts", "[run]") {
  Agent agent = small_ppo();
  PinnedCartPole pinned;
  Pendulum other;
  CartPoleBatch native(3);
  CHECK_REFUSED("needs a factory for 2 environments",
                train(agent, pinned, {.steps = 10, .environments = 2}));
  CHECK_REFUSED("needs a factory for periodic evaluation",
                train(agent, native, {.steps = 10, .evaluation = EvaluationSchedule()}));
  CHECK_REFUSED("but the environment has observation real [3]", train(agent, other, {.steps = 10}));
  CHECK_REFUSED("steps is 0", train(agent, pinned, {}));
  CHECK(agent.steps() == 0);
}

TEST_CASE("The kept policy is the best of the evaluations, and is scored on other episodes",
          "[run]") {
  Agent agent = small_ppo();
  CartPole environment;
  double best = 0;
  TrainOptions options{.steps = 3000,
                       .environments = 2,
                       .evaluation = {{.every = 120, .episodes = 4, .final_episodes = 6}},
                       .progress_seconds = 0};
  options.on_progress = [&](const Progress& progress) {
    best = std::max(best, progress.evaluation.value_or(0));
  };
  const TrainResult result = train(agent, environment, options);
  const Evaluation selection =
      detail::play_episodes(result.policy, detail::source_of(environment).any(),
                            {.episodes = 4, .seed = 2}, {.use = detail::SeedUse::selection})
          .value_or(detail::PlayedEpisodes())
          .result;
  CHECK(selection.mean_return == best);

  const Evaluation score = result.score.value_or(Evaluation());
  CHECK(score.returns == evaluate(result.policy, environment, {.episodes = 6, .seed = 2}).returns);
  CartPoleBatch native(4);
  CHECK(score.returns == evaluate(result.policy, native, {.episodes = 6, .seed = 2}).returns);
  CHECK(evaluate(result.policy, environment, {.episodes = 3, .episode_limit = 5}).mean_return == 5);
}

TEST_CASE("An interval in which no episode ends has no mean return", "[run]") {
  Ppo agent(Pendulum::spec());
  Pendulum environment;
  std::vector<Progress> reports;
  const TrainResult result =
      train(agent, environment,
            {.steps = 450, .progress_seconds = 0, .on_progress = [&](const Progress& progress) {
               reports.push_back(progress);
             }});
  CHECK(result.episodes == 2);
  CHECK(reports.back().steps == 450);
  CHECK_FALSE(reports.front().mean_return);
  for (const Progress& report : reports)
    CHECK(report.mean_return.has_value() == (report.episodes > 0));
}

}  // namespace tandem::test
