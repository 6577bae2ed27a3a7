#include "support/walk.hpp"

namespace tandem::test {
namespace {

struct GlitchedRun {
  Weights weights;
  Metrics metrics;
  std::string warnings;
};

GlitchedRun walk_with(const SmallAlgorithm& algorithm, const std::vector<std::string>& settings,
                      std::function<void(Step<>&)> meddle) {
  Walk walk{.actions = algorithm.action(), .meddle = std::move(meddle)};
  Agent agent = algorithm.config(settings).make_agent(walk.spec());
  const Warnings warnings(agent);
  train(agent, walk, {.steps = 600});
  return {agent.policy().weights(), agent.metrics(), warnings.text()};
}

/// Plays `steps` steps of one stream, whose rewards are all `reward`.
void play_rewarded(Agent& agent, StreamId stream, int steps, double reward, bool ends) {
  for (int step = 1; step <= steps; ++step) {
    agent.act_for(stream, {0.5, 0.5});
    agent.observe_for(stream, {reward, {0.5, 0.5}, false, ends && step == steps});
  }
}

}  // namespace

TEMPLATE_TEST_CASE("How wild a reward is makes no difference to what is learned", "[agent]",
                   EVERY_BACKEND) {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    const auto run = [&](double reward) {
      return walk_with(algorithm, {backend_setting<TestType>()},
                       once_at(305, [=](Step<>& step) { step.reward = reward; }));
    };
    const GlitchedRun wild = run(-1e6);
    CHECK(wild.weights == run(-1e20).weights);
    CHECK(wild.warnings.starts_with("the reward was -1e+06"));
    CHECK(std::abs(wild.metrics.find("train/q_value").value_or(0)) < 20);
  }
}

TEST_CASE("One wild reading leaves the normaliser as it would have been", "[agent]") {
  for (const char* name : {"ppo", "impala", "es"}) {
    INFO(name);
    const GlitchedRun wild =
        walk_with(small_algorithm(name), {"normalize_observations=true"},
                  once_at(305, [](Step<>& step) { step.observation[0] = 1e6; }));
    // The position's deviation is about 0.6.
    CHECK(std::abs(wild.weights.at("normalizer.mean").values[0]) < 0.5);
    CHECK(wild.weights.at("normalizer.scale").values[0] > 1);
    CHECK(wild.warnings.starts_with("observation 'x'[0] was 1e+06"));
  }
}

TEST_CASE("One wild reading reaches no value target", "[agent]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    Walk walk{.actions = algorithm.action(),
              .meddle = once_at(305, [](Step<>& step) { step.observation[0] = 1e6; })};
    Agent agent = algorithm.config({"network.activation=relu"}).make_agent(walk.spec());
    double worst = 0;
    train(agent, walk,
          {.steps = 600, .on_update = [&](const UpdateEvent& event) {
             for (const char* name : {"train/value_loss", "train/critic_loss", "train/q_value"})
               worst = std::max(worst, std::abs(event.metrics.find(name).value_or(0)));
           }});
    CHECK(worst < 100);
  }
}

TEST_CASE("A sensor that never varied is not magnified", "[agent]") {
  const GlitchedRun run = walk_with(small_algorithm("ppo"), {"normalize_observations=true"}, {});
  CHECK(run.weights.at("normalizer.scale").values[1] == 1);
  CHECK(detail::observation_scale({100, 1800, 0}) == 1 / 1800.0F);
  // Its last bit may flicker, and a quiet sensor that does vary is still scaled up.
  CHECK(detail::observation_scale({100, 1800, 100 * 1e-8}) == 1 / 1800.0F);
  CHECK(detail::observation_scale({100, 0, 100 * 1e-4}) > 99);
}

TEST_CASE("A terminal observation need not be finite, and a truncated one has to be", "[agent]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    const auto run = [&](float last, bool terminated) {
      return walk_with(algorithm, {},
                       [=](Step<>& step) {
                         if (!step.truncated) return;
                         step.terminated = terminated;
                         step.observation[0] = last;
                       })
          .weights;
    };
    CHECK(distance(flat(run(not_a_number, true)), flat(run(0.25, true))) < 1e-6);
    CHECK_REFUSED("observation 'x'[0] is nan", run(not_a_number, false));
  }
}

TEST_CASE("A discarded episode is not learned from, in the foreground or the background",
          "[agent]") {
  for (const bool background : {false, true}) {
    for (const char* name : {"dqn", "sac", "ppo", "impala"}) {
      INFO(name << (background ? " in the background" : ""));
      const SmallAlgorithm algorithm = small_algorithm(name);
      const bool replays = algorithm.settings.front().starts_with("warmup");
      const auto run = [&](double broken_reward) {
        // No update may use the steps before they are discarded.
        const auto settings =
            replays ? std::vector<std::string>{"replay.prioritized={}", "warmup_steps=30"}
                    : std::vector<std::string>{"batch_size=32"};
        Agent agent =
            algorithm.config(settings).make_agent(Walk{.actions = algorithm.action()}.spec());
        std::optional<BackgroundLearner> learner;
        if (background) learner.emplace(agent);
        play_rewarded(agent, 1, 3, 1, true);
        play_rewarded(agent, 1, 5, broken_reward, false);
        play_rewarded(agent, 2, 2, 1, false);
        if (learner) learner->wait();
        play_rewarded(agent, 1, 4, broken_reward, false);
        // A replay counts the steps that reach it, which must not depend on the threads' timing.
        if (learner && replays) learner->wait();
        CHECK(agent.discard(1));
        CHECK_FALSE(agent.discard(1));
        learner.reset();
        CHECK(agent.open_streams() == 1);
        if (replays) CHECK(driver_of<detail::ReplayDriver>(agent).replay().size() == 5);
        play_rewarded(agent, 1, 40, 1, true);
        CHECK(agent.update() > 0);
        return agent.policy().weights();
      };
      CHECK(run(500) == run(-500));
    }
  }
}

TEST_CASE("Discarding keeps to its episode after the replay has wrapped", "[agent]") {
  Dqn agent(Walk().spec(), {.replay = {.capacity = 20}, .warmup_steps = 0});
  play_rewarded(agent, 0, 50, 0, false);
  play_rewarded(agent, 1, 4, 0, false);
  play_rewarded(agent, 0, 3, 0, false);
  agent.discard(0);
  CHECK(driver_of<detail::ReplayDriver>(agent).replay().size() == 4);
  agent.discard(1);
  CHECK(agent.update() == 0);
}

TEST_CASE("A network's input is built from observations and masks", "[agent]") {
  const EnvironmentSpec spec{Box({2}), Discrete(3), true};
  Ppo agent(spec, {.history_len = 2, .normalize_observations = true, .rollout_steps = 8});
  for (int step = 0; step < 8; ++step) {
    agent.act({step, 100 - step}, {1, 1, 1});
    agent.observe({.next_observation = {0, 0}, .terminated = true});
  }
  agent.update();
  const Matrix rows = agent.network_input({1, 99, 2, 98}, {1, 1, 1, 0, 0, 1});
  REQUIRE(rows.rows() == 1);
  // The steps 0 to 7 have the mean 3.5 and the variance 5.25.
  CHECK(std::abs(rows(0, 0) - (1 - 3.5) / std::sqrt(5.25)) < 1e-5);
  Random random(1);
  Matrix action(1, 1);
  for (int draw = 0; draw < 20; ++draw) {
    agent.model().policy.sample({rows}, random, action);
    CHECK(action(0, 0) == 2);
  }
  CHECK_REFUSED("each row takes 4", agent.network_input({1, 2}, {1, 1, 1}));
  CHECK_REFUSED("the mask has 0 values", agent.network_input({1, 2, 3, 4}));
}

TEST_CASE("An entropy bonus cannot widen a Gaussian or raise a temperature without end",
          "[agent]") {
  Walk walk{.actions = Box({1}),
            .meddle = [](Step<>& step) { step = {{0, 0}, 0, false, step.truncated}; }};
  Agent agent = small_algorithm("impala")
                    .config({"learning_rate=1", "entropy_coefficient=1"})
                    .make_agent(walk.spec());
  train(agent, walk, {.steps = 2000});
  CHECK(std::abs(agent.metrics().find("train/std").value_or(0) - 100) < 0.01);
  CHECK_REFUSED("target_entropy is 1", Sac(Pendulum::spec(), {.target_entropy = 1}));
}

}  // namespace tandem::test
