// Algorithms on the public interface alone: the examples, and a Q(lambda) learner under an
// EpochPlan.

#include "../examples/a2c.hpp"
#include "../examples/expected_sarsa.hpp"
#include "support/checkpoints.hpp"

namespace tandem::test {
namespace {

struct QLambdaOptions : AlgorithmOptions {
  bool normalize_observations = true;

  void fields(Fields& table) {
    AlgorithmOptions::fields(table);
    table.add("normalize_observations", normalize_observations, "");
  }
};

/// A rollout algorithm with no stochastic policy. It uses the random numbers and a counter of its
/// own.
template <Backend B>
class QLambda {
 public:
  using Options = QLambdaOptions;

  static void set_defaults(Options& /*options*/) {}
  static PolicySpec policy(const EnvironmentSpec& environment, const Options& options) {
    return q_policy("q-lambda", environment, options);
  }
  static EpsilonGreedy exploration(const Options& /*options*/) {
    return {Schedule::linear(1, 0.1, 300), 0};
  }
  static EpochPlan plan(const Options& /*options*/) {
    return {.rollout_steps = 32, .epochs = 2, .batch_size = 16};
  }

  QLambda(const NetworkFactory<B>& networks, const Options& options) : network_(networks.policy()) {
    descent_.add(network_, options.optimizer, options.learning_rate);
  }
  void declare(StateDict& state) {
    state.add_policy(network_);
    state.add("main", descent_);
    state.add("drift", drift_);
  }

  std::vector<float> values(const NetworkInput& input) {
    const ConstMatrixView q = network_.evaluate(input);
    std::vector<float> best(q.rows());
    for (Index row = 0; row < q.rows(); ++row) best[row] = std::ranges::max(q.row(row));
    return best;
  }
  void prepare(const RolloutBatch& rollout) { gae(rollout, 0.65F); }

  Flow update(const Minibatch& batch, const Update& update) {
    const ConstMatrixView q = network_.forward(batch.input, Gradient::parameters);
    Matrix gradient(q.rows(), q.columns());
    gradient.fill(0);
    for (Index row = 0; row < q.rows(); ++row) {
      const auto action = static_cast<Index>(batch.actions(row, 0));
      gradient(row, action) = (q(row, action) - batch.returns[row]) / static_cast<float>(q.rows());
    }
    network_.backward(gradient);
    update.step(descent_);
    update.log("train/drift", drift_ += update.random().normal());
    return Flow::proceed;
  }

 private:
  typename B::Network network_;
  Descent descent_;
  double drift_ = 0;
};

template <class B>
std::vector<Config> own_configs(const std::string& environment, const std::string& steps) {
  Registry own = registry();
  own.add_algorithm<AgentOf<A2c, B>>("a2c");
  own.add_algorithm<AgentOf<ExpectedSarsa, B>>("sarsa");
  own.add_algorithm<AgentOf<QLambda, B>>("q-lambda");
  const std::vector<std::string> shared{backend_setting<B>(), "env=" + environment,
                                        "steps=" + steps,     "network.hidden=[8]",
                                        "learning_rate=0.02", "evaluation=null"};
  return {
      Config::parse(R"({"algorithm": "a2c", "batch_size": 16})", shared, own),
      Config::parse(R"({"algorithm": "sarsa", "warmup_steps": 16, "replay": {"prioritized": {}}})",
                    shared, own),
      Config::parse(R"({"algorithm": "q-lambda"})", shared, own)};
}

/// One step, which pays 1 for the action that the observation names.
struct Signal {
  int shown = 0;

  static EnvironmentSpec spec() { return {Box({1}), Discrete(2)}; }
  int reset(std::uint64_t seed) { return shown = static_cast<int>(Random(seed).below(2)); }
  Step<int> step(const Action& action) const {
    return {0, action.index() == shown ? 1.0 : 0.0, true};
  }
};

// Each of these gets one thing wrong.
template <Backend B>
struct NoPolicy : ExpectedSarsa<B> {
  using ExpectedSarsa<B>::ExpectedSarsa;
  void declare(StateDict& /*state*/) {}
};
template <Backend B>
struct NamedTwice : ExpectedSarsa<B> {
  using ExpectedSarsa<B>::ExpectedSarsa;
  Descent other;
  void declare(StateDict& state) {
    ExpectedSarsa<B>::declare(state);
    state.add("main", other);
  }
};
template <Backend B>
struct NoErrors : ExpectedSarsa<B> {
  using ExpectedSarsa<B>::ExpectedSarsa;
  QReport update(const Transitions& /*batch*/, const Update& /*update*/) { return {}; }
};
template <Backend B>
struct NoBatchSize : QLambda<B> {
  using QLambda<B>::QLambda;
  static EpochPlan plan(const QLambdaOptions& /*options*/) { return {.rollout_steps = 8}; }
};
template <Backend B>
struct NoValues : QLambda<B> {
  using QLambda<B>::QLambda;
  std::span<const float> values(const NetworkInput& /*input*/) { return {}; }
};
template <Backend B>
struct GreedyGradient : A2c<B> {
  using A2c<B>::A2c;
  static EpsilonGreedy exploration(const A2cOptions& /*options*/) { return {0, 0}; }
};
struct FixedAction : Exploration {
  explicit FixedAction(float given) : action(given) {}
  void choose(ActionBatch& batch, Random& /*random*/) override { batch.actions()(0, 0) = action; }
  float action;
};
struct WildOptions : SarsaOptions {
  float action = 0;
};
template <Backend B>
struct WildActions : ExpectedSarsa<B> {
  using Options = WildOptions;
  using ExpectedSarsa<B>::ExpectedSarsa;
  static PolicySpec policy(const EnvironmentSpec& environment, const SarsaOptions& options) {
    return deterministic_policy(environment, options);
  }
  static FixedAction exploration(const Options& options) { return FixedAction(options.action); }
};
struct HiddenPrepare : QLambda<Dense> {
  using QLambda::QLambda;
  void prepare() {}
};
struct WrongResult : A2c<Dense> {
  using A2c::A2c;
  Flow update(const RolloutBatch& /*rollout*/, const Update& /*update*/) { return Flow::stop; }
};

static_assert(Algorithm<QLambda<Dense>, Dense> && Algorithm<A2c<Dense>, Dense>);
static_assert(!Algorithm<HiddenPrepare, Dense> && !Algorithm<WrongResult, Dense>);

template <Backend B>
struct LongQLambda : QLambda<B> {
  using QLambda<B>::QLambda;
  static EpochPlan plan(const QLambdaOptions& /*options*/) {
    return {.rollout_steps = 512, .batch_size = 64};
  }
};

template <Backend B>
struct StandardizedA2c : A2c<B> {
  using A2c<B>::A2c;
  void update(const RolloutBatch& rollout, const Update& update) {
    std::ranges::copy(rollout.rewards, rollout.advantages.begin());
    update.standardize(rollout.advantages);
  }
};

}  // namespace

TEST_CASE("Standardising over a whole rollout leaves out the rows that are no steps",
          "[algorithms]") {
  A2cOptions options;
  options.batch_size = 3;
  options.normalize_rewards = false;
  AgentOf<StandardizedA2c> agent(Signal::spec(), options);
  for (const double reward : {99, 100, 101}) {
    agent.act(0);
    agent.observe({.reward = reward, .next_observation = 0, .terminated = reward == 99});
  }
  REQUIRE(agent.update() == 1);
  CHECK(distance(driver_of<detail::RolloutDriver>(agent).batch().advantages, {-1, 0, 0, 1, 0}) <
        1e-6);
}

TEST_CASE("A strategy's action that is out of range or masked out is refused", "[algorithms]") {
  const auto act = [](const EnvironmentSpec& spec, float action, const Values& mask = {}) {
    WildOptions options;
    options.action = action;
    return AgentOf<WildActions>(spec, options).act(0, mask)[0];
  };
  const EnvironmentSpec masked{Box({1}), Discrete(3), true};
  CHECK(act(masked, 2, {1, 0, 1}) == 2);
  for (const float action : {-1.0F, 0.5F, 1.0F, 3.0F})
    CHECK_REFUSED("must be a legal choice from 0 to 2", act(masked, action, {1, 0, 1}));
  const EnvironmentSpec bounded{Box({1}), Box({1}, 0, 10)};
  CHECK(act(bounded, 1) == 10);
  CHECK_REFUSED("chose -1.5 for action[0], which must be within [-1, 1]", act(bounded, -1.5));
}

TEST_CASE("An exploration schedule resumes exactly on lockstep threads", "[algorithms]") {
  Registry own;
  own.add_algorithm<AgentOf<LongQLambda>>("q-lambda");
  const Config config = Config::parse(
      R"({"algorithm": "q-lambda", "env": "CartPole-v1", "steps": 512, "threads": 2, "evaluation": null})",
      {}, own);
  const ScratchFolder folder;
  const Weights whole =
      train_saving(config, folder / "whole", [](TrainOptions&) {}).policy.weights();
  // Between the first two chunks of the rollout.
  train_saving(config, folder / "paused", [](TrainOptions& options) { options.stop_after = 128; });
  CHECK(train_saving(config, folder / "paused", [&](TrainOptions& options) {
          options.resume = folder / "paused";
        }).policy.weights() == whole);
}

TEST_CASE("An algorithm of one's own learns, and its policy ships", "[algorithms]") {
  for (const Config& config : own_configs<Dense>("CartPole-v1", "1500")) {
    INFO(config.algorithm());
    Agent agent = config.make_agent(Signal::spec());
    train(agent, Signal(), config.train_options());
    CHECK(evaluate(Policy::from_bytes(agent.policy().to_bytes()), Signal()).mean_return == 1);
  }
}

TEMPLATE_TEST_CASE("An algorithm of one's own resumes bit for bit, with no code for that",
                   "[algorithms]", EVERY_BACKEND) {
  for (const Config& config : own_configs<TestType>("CartPole-v1", "150")) {
    INFO(config.algorithm());
    const ScratchFolder folder;
    CHECK(train_saving(config, folder / "whole", [](TrainOptions&) {}).updates > 5);
    train_saving(config, folder / "paused", [](TrainOptions& options) { options.stop_after = 77; });
    train_saving(config, folder / "paused",
                 [&](TrainOptions& options) { options.resume = folder / "paused"; });
    CHECK(differences(tensors_of(folder / "whole"), tensors_of(folder / "paused")).empty());
  }
}

TEST_CASE("An algorithm of one's own finds the masks of its batches", "[algorithms]") {
  SarsaOptions options;
  options.gamma = 0.5;
  options.network.hidden = {};
  options.history_len = 2;
  options.epsilon = 0.5;
  AgentOf<ExpectedSarsa> agent({Box({1}), Discrete(3), true}, options);
  Weights weights = agent.policy().weights();
  weights.at("output.bias").values = {-4, 100, -2};
  agent.start_from(agent.policy().with_weights(weights));
  agent.act(0, {1, 0, 0});
  agent.observe({.reward = 1, .next_observation = 0, .next_mask = {1, 0, 1}});

  auto& driver = driver_of<detail::ReplayDriver>(agent);
  Random random(1);
  const double target = 1 + 0.5 * (0.5 * -2 + 0.5 * -3);
  CHECK(distance(driver.update(driver.replay().sample(1, random), 0).errors, target + 4) < 1e-6);
}

TEST_CASE("A mistake in an algorithm of one's own is refused by name", "[algorithms]") {
  const EnvironmentSpec spec = Signal::spec();
  const auto run = [](Agent&& agent) { train(agent, Signal(), {.steps = 200}); };
  CHECK_REFUSED("call add_policy", AgentOf<NoPolicy>(spec));
  CHECK_REFUSED("declares 'optimizers/main' twice", AgentOf<NamedTwice>(spec));
  CHECK_REFUSED("plan has batch_size 0", AgentOf<NoBatchSize>(spec));
  CHECK_REFUSED("values() gave 0 values", run(AgentOf<NoValues>(spec)));
  CHECK_REFUSED("explore with SampleFromPolicy", run(AgentOf<GreedyGradient>(spec)));
  SarsaOptions prioritised;
  prioritised.replay.prioritized = Prioritization();
  prioritised.warmup_steps = 8;
  CHECK_REFUSED("an error for each of the 64 rows", run(AgentOf<NoErrors>(spec, prioritised)));
}

}  // namespace tandem::test
