// A program written against version 1 of the C++ interface. Its argument is this folder.

#include <array>
#include <cmath>
#include <iostream>
#include <numbers>
#include <tandem/tandem.hpp>

namespace {

namespace fs = std::filesystem;
using namespace tandem;

void expect(bool holds, int line = __builtin_LINE()) {
  if (!holds) throw std::logic_error("failed at line " + std::to_string(line));
}

struct Walk {
  float position = 0;
  int steps = 0;

  static EnvironmentSpec spec() {
    return {.observation = Dict({{"position", Box({1}, -9, 9)}, {"odd", MultiBinary()}}),
            .action = Dict(
                {{"way", Discrete(3, -1)}, {"pace", Box({1}, std::vector{0.0}, std::vector{0.5})}}),
            .masked = true};
  }
  Sample seen() const {
    return Sample(spec().observation).set("position", position).set("odd", steps % 2);
  }
  Sample reset(std::uint64_t seed) {
    steps = 0;
    position = static_cast<float>(Random(seed).uniform(-1, 1));
    return seen();
  }
  Step<Sample> step(const Action& action) {
    expect(action.index("way") != 0);
    position += static_cast<float>(action.index("way")) * action.field("pace")[0];
    ++steps;
    return {.observation = seen(),
            .reward = -std::abs(position),
            .terminated = false,
            .truncated = steps == 10};
  }
  static std::array<bool, 3> mask() { return {true, false, true}; }
};

struct Halved {
  double factor = 0.5;

  static int state_size() { return 0; }
  void update(const OptimizerStep& step) const {
    for (std::size_t i = 0; i < step.weights.size(); ++i)
      step.weights[i] -= static_cast<float>(factor * step.learning_rate) * step.gradients[i];
  }
  void fields(Fields& table) { table.add("factor", factor, "", Range::above(0)); }
};

// Every member of the options is designated, since their order is part of the interface.

NetworkOptions small() {
  return {.hidden = {4},
          .activation = Activation::elu,
          .initializer = Initializer::he,
          .output_scale = 1,
          .layer_norm = true,
          .module = {},
          .embedder = Embedder{.scheme = {},
                               .layers = {{.size = 3, .kernel = {}, .stride = 1, .module = {}}},
                               .rescale = 2,
                               .offset = 0,
                               .clip_low = -5,
                               .clip_high = 5,
                               .activation = Activation::tanh,
                               .batch_norm = false,
                               .dropout = 0},
          .embedders = {},
          .action_layer = 0,
          .recurrent = {}};
}

#define LEADING                                                                                    \
  .seed = 1, .gamma = 0.9, .learning_rate = Schedule::cosine(1e-3, 1e-4, 100), .network = small(), \
  .history_len = 2,                                                                                \
  .optimizer = Adam{.beta1 = 0.9, .beta2 = 0.99, .epsilon = 1e-8, .weight_decay = 0},              \
  .max_gradient_norm = 1, .max_gradient_value = 1
#define CRITIC                                                                            \
  .critic_network = small(), .critic_learning_rate = 1e-3, .critic_optimizer = RmsProp{}, \
  .critic_only = {}
#define REPLAY                                                                                 \
  .batch_size = 4,                                                                             \
  .replay = {.capacity = 99,                                                                   \
             .prioritized = Prioritization{.alpha = 0.6, .beta = 0.4, .epsilon = 1e-6}},       \
  .warmup_steps = 8, .update_every = 2, .updates_per_round = 1, .target_every = 2, .tau = 0.1, \
  .n_step = 2, .loss = Huber{.threshold = 2}
#define ON_POLICY                                                                           \
  .batch_size = 8, .lambda = 0.9, .entropy_coefficient = 0.01, .value_coefficient = 0.5,    \
  .distribution = {.type = Distribution::gaussian, .by_field = {}, .initial_deviation = 1}, \
  .shared_trunk = false, .normalize_observations = true, .normalize_rewards = true

template <class Task>
void learns(Agent&& agent) {
  const Weights before = agent.policy().weights();
  expect(train(agent, [] { return Task(); }, {.steps = 60}).updates > 0);
  expect(agent.policy().weights() != before);
}

void algorithms() {
  const EnvironmentSpec spec = Pendulum::spec();
  const NoiseOptions noise{
      .type = NoiseType::ornstein_uhlenbeck, .sigma = 0.1, .theta = 0.1, .dt = 0.1};
  learns<CartPole>(
      Dqn(CartPole::spec(), {LEADING, REPLAY, .epsilon = 0.5, .double_q = true, .dueling = true}));
  learns<Pendulum>(Ddpg(spec, {LEADING, CRITIC, REPLAY, .n_critics = 1, .noise = noise}, Dense()));
  learns<Pendulum>(Td3(spec, {LEADING, CRITIC, REPLAY, .n_critics = 2, .noise = noise,
                              .policy_delay = 2, .target_noise = 0.2, .target_noise_clip = 0.5}));
  learns<Pendulum>(Sac(spec, {LEADING, CRITIC, REPLAY, .n_critics = 2, .alpha = 1,
                              .learn_alpha = true, .target_entropy = -1}));
  learns<Walk>(Ppo(Walk::spec(), {LEADING, CRITIC, ON_POLICY, .rollout_steps = 16, .epochs = 2,
                                  .clip_range = 0.2, .value_clip_range = 1, .target_kl = 1,
                                  .normalize_advantages = true, .sequence_steps = {}}));
  learns<Walk>(Impala(Walk::spec(), {LEADING, CRITIC, ON_POLICY, .unroll_steps = 4, .rho_bar = 1,
                                     .c_bar = 1, .policy_lag = 1}));
  learns<Walk>(
      Es(Walk::spec(), {LEADING, .normalize_observations = true, .population = 2, .sigma = 0.1}));
}

void a_run() {
  Walk walk;
  expect(check_environment(walk, {.episodes = 2, .episode_limit = 99, .seed = 1}).passed());
  Ppo agent(walk.spec(), {.rollout_steps = 20});
  const std::atomic<bool> interrupt = false;
  std::array<bool, 8> called{};
  TrainOptions options{
      .steps = 60,
      .environments = 1,
      .threads = 1,
      .samplers = 0,
      .evaluation =
          EvaluationSchedule{.every = 20, .episodes = 1, .final_episodes = 2, .episode_limit = 99},
      .checkpoint = {.path = "run.safetensors", .every = 20, .seconds = 60, .replay = true},
      .metrics = {.folder = "log", .every = 10},
      .resume = {},
      .stop_after = 30,
      .interrupt = &interrupt,
      .ranks = nullptr,
      .progress_seconds = 0,
      .on_start = [&](const Progress& progress) { called[0] = progress.total_steps == 60; },
      .on_step = [&](const StepEvent& event) { called[1] = event.next_observation.size() == 2; },
      .on_episode = [&](const EpisodeEvent& event) { called[2] = event.episode_return < 0; },
      .on_update =
          [&](const UpdateEvent& event) {
            called[3] = event.metrics.find("train/loss").has_value();
          },
      .on_evaluation =
          [&](const EvaluationEvent& event) { called[4] = event.result.mean_length == 10; },
      .on_metrics = [&](const MetricsEvent& event) { called[5] = event.steps > 0; },
      .on_progress =
          [&](const Progress&) {
            called[6] = true;
            return Flow::proceed;
          },
      .on_checkpoint = [&](const CheckpointEvent& event) { called[7] = fs::exists(event.path); }};
  expect(train(agent, walk, options).stopped);
  options.resume = options.checkpoint.path;
  options.stop_after.reset();
  const TrainResult result = train(agent, walk, options);
  expect(result.steps == 60 && result.score->returns.size() == 2 &&
         std::ranges::count(called, true) == 8);
  expect(
      evaluate(result.policy, walk, {.episodes = 2, .seed = 0, .episode_limit = 99}).mean_return ==
      result.score->mean_return);
  expect(MetricsWriter("log").last_step() == 60);
}

void own_loop() {
  Sac agent({.observation = Box({2}), .action = Box({1}, -2.0F, 2.0F)},
            {.batch_size = 2, .warmup_steps = 1});
  agent.set_log([](LogLevel, std::string_view) {});
  const std::vector<double> state{0.1, 0.2};
  expect(std::abs(agent.act(state)[0]) <= 2);
  agent.observe({.reward = 1,
                 .next_observation = state,
                 .terminated = false,
                 .truncated = true,
                 .next_mask = {}});
  expect(agent.act_batch({1, 2}, {1, 2, 3, 4}).rows() == 2);
  agent.observe_batch({1, 2}, {.rewards = {1, 1},
                               .next_observations = {1, 2, 3, 4},
                               .terminated = {0, 1},
                               .truncated = {},
                               .next_masks = {}});
  expect(agent.update({.minibatches = 1, .time = std::chrono::seconds(9)}) == 1 &&
         agent.update_due());
  agent.act_for(7, state);
  agent.observe_for(7, {.next_observation = state});
  agent.end(7);
  agent.end_all();
  BackgroundLearner learner(agent, {.on_update = {}});
  learner.wait();
  learner.stop();
  expect(agent.steps() == 4 && agent.updates() == 3 && agent.open_streams() == 0);
  agent.save("agent.safetensors", {.replay = false});
  agent.load("agent.safetensors");
  expect(agent.model().critic_count() == 2);

  agent.policy().save("policy.safetensors");
  const Policy policy = Policy::from_bytes(Policy::load("policy.safetensors").to_bytes());
  Policy::State memory(policy);
  std::array<float, 1> action{};
  expect(policy.try_act(memory, state, action) && action[0] == agent.policy().act(state)[0]);
  expect(!Policy::try_load("missing").error().empty());
  save_weights(policy.weights(), "weights.safetensors");
  expect(policy.with_weights(load_weights("weights.safetensors")).act(memory, state)[0] ==
         action[0]);
  expect(!export_onnx(policy).empty() &&
         export_header(policy, {.name = "own"}).find("own_act") != std::string::npos);
}

void parts() {
  DenseNetwork online({.observation = Box({1}), .outputs = 1, .options = {.hidden = {}}}, 1);
  write_weights(online, {{"output.weight", {{1, 1}, {2}}}, {"output.bias", {{1}, {0}}}});
  DenseNetwork target = online.twin();
  TargetSync sync(online, target, {.every = 1, .tau = 0.5});
  Descent descent({.norm = 10, .value = 10});
  descent.add(online, Halved(), 1);
  Matrix one(1, 1);
  one.fill(1);
  online.forward({.observations = one}, Gradient::parameters);
  online.backward(one);
  descent.step();
  expect(sync.update() && target.evaluate({one})(0, 0) == 1.5F);
  expect(online.parameters().front().read().values.size() == 1);
  expect(NetworkBaseline(std::move(online)).evaluate({one})[0] == 1);

  std::array<float, 1> advantage{};
  gae({.rewards = one.flat(), .discounts = one.flat(), .values = std::array{1.0F, 2.0F}}, 1,
      advantage);
  expect(advantage[0] == 2 && std::abs(Bernoulli(0).entropy() - std::numbers::ln2) < 1e-6);

  Registry registry;
  registry.add_environment("Walk", [] { return Walk(); })
      .add_optimizer("halved", Halved())
      .add_loss("plain", SquaredError());
  const Config config = Config::parse(R"({"algorithm": "ppo", "env": "Walk", "steps": 9})",
                                      {"optimizer=halved", "optimizer.factor=2"}, registry);
  expect(config.make_agent().spec() == Walk::spec() && config.train_options().steps == 9);
  expect(run_command(3, std::array{"own", "config", "none"}.data(), registry) == 2);
}

void stored_files(const fs::path& runs) {
  for (const char* name : {"dqn", "ddpg", "td3", "sac", "es", "ppo", "impala"}) {
    const Config config = Config::load((runs / name / "config.json").string());
    const Policy policy = Policy::load(runs / name / "policy.safetensors");
    expect(config.algorithm() == name && policy.environment() == config.env());
    Agent agent = config.make_agent();
    agent.start_from(policy);
    agent.load(runs / name / "checkpoint.safetensors");
    expect(agent.steps() >= 45 && agent.updates() > 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const fs::path here = fs::absolute(argc > 1 ? argv[1] : ".");
  const fs::path scratch = fs::absolute("v1-program");
  fs::remove_all(scratch);
  fs::create_directory(scratch);
  fs::current_path(scratch);
  try {
    algorithms();
    a_run();
    own_loop();
    parts();
    stored_files(here / "runs");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
