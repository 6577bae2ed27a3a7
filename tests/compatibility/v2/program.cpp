// A program written against what version 2 added to the C++ interface. Its argument is this folder.
// Every member of the new options is designated, since their order is part of the interface.

#include <array>
#include <cmath>
#include <iostream>
#include <tandem/env/games/connect_four.hpp>
#include <tandem/env/games/team_fight.hpp>
#include <tandem/tandem.hpp>

#include "a2c.hpp"
#include "expected_sarsa.hpp"

namespace {

namespace fs = std::filesystem;
using namespace tandem;

void expect(bool holds, int line = __builtin_LINE()) {
  if (!holds) throw std::logic_error("failed at line " + std::to_string(line));
}

struct KiteOptions {
  double wind = 1;
  double gust = 0;

  void fields(Fields& table) {
    table.add("wind", wind, "", Range::between(0, 30));
    table.add("gust", gust, "", Range::at_least(0));
  }
};

struct Kite {
  KiteOptions own{};
  float height = 0;
  int time = 0;

  static EnvironmentSpec spec() { return {Box({1}), Box({1}, -1, 1)}; }
  float reset(std::uint64_t /*seed*/) { return height = static_cast<float>(time = 0); }
  Step<float> step(const Action& pull) {
    height += static_cast<float>(0.01 * own.wind * pull[0]);
    return {height, -std::abs(height - 1), false, ++time >= 10};
  }
  KiteOptions& options() { return own; }
  void report_info(EpisodeInfo& info) const {
    info.sum("steps", 1);
    info.last("wind", own.wind);
  }
  void draw_frame(Canvas& canvas) const {
    canvas.start({.width = 9, .height = 9, .step_seconds = 0.1, .background = {0, 0, 0}});
    canvas.rectangle({0, 0}, {2, 2}, {1, 2, 3});
    canvas.line({0, 8}, {4, 4}, 1, {9, 9, 9});
    canvas.disc({4, 4 - height}, 1, {200, 0, 0});
  }
};

void simulators(const fs::path& scratch) {
  const ParameterRule stages{.schedule = {},
                             .stages = {1, 3},
                             .when = "steps",
                             .at_least = 10,
                             .at_most = {},
                             .episodes = 2,
                             .low = {},
                             .high = {},
                             .choices = {}};
  const Curriculum curriculum{{"wind", stages}, {"gust", {.low = 0, .high = 1}}};
  const auto make = [](const EnvironmentContext& context) {
    expect(context.index < 2);
    return TimeLimit(
        ActionDelay(ActionRepeat(RewardScale(ObservationNoise(Kite(), 0.01), 2), 2), 1), 80);
  };
  Ppo agent(Kite::spec(), {.rollout_steps = 40, .advantage_floor = 0.01, .adaptive_kl = 0.01});
  double wind = 0;
  train(agent, make,
        {.steps = 200,
         .environments = 2,
         .evaluation = EvaluationSchedule{.every = 100,
                                          .episodes = 1,
                                          .final_episodes = 1,
                                          .episode_limit = 99,
                                          .kwargs = "{}",
                                          .best_by = "-steps",
                                          .keep = 2,
                                          .temperature = 1,
                                          .animation = true,
                                          .opponent = {}},
         .max_bad_episodes = 1,
         .curriculum = curriculum,
         .policies = {.folder = scratch, .environment = {}},
         .on_episode_info = [&](const EpisodeInfoEvent& event) {
           wind = event.info.find("wind").value();
         }});
  expect(wind == 3 && fs::exists(scratch / "episode.gif") &&
         fs::exists(scratch / "latest.safetensors"));

  Kite kite;
  Metrics info;
  evaluate(agent.policy(), kite,
           {.episodes = 1,
            .seed = 0,
            .episode_limit = 99,
            .max_bad_episodes = 0,
            .temperature = 1,
            .curriculum = curriculum,
            .animation = {}},
           info);
  expect(info.find("wind") == 3);

  Registry registry;
  registry.add_environment("Kite-v0", [](const KiteOptions& options) { return Kite{options}; });
  expect(
      Config::parse(
          R"({"defaults": "auto", "steps": 99, "env": {"name": "Kite-v0", "kwargs": {"wind": 3}}})",
          {}, registry)
          .algorithm() == "sac");
  const Config automatic = Config::automatic(Kite::spec(), 1000, {"seed=1"});
  expect(!automatic.choices().empty() && automatic.make_agent(Kite::spec()).steps() == 0);
}

template <class Task, class Learner>
void learns(Learner agent) {
  Task task;
  expect(train(agent, task, {.steps = 130}).updates > 0);
}

void algorithms() {
  const NetworkOptions small{.hidden = {8}};
  learns<CartPole>(Pqn(CartPole::spec(), {.seed = 1,
                                          .gamma = 0.9,
                                          .learning_rate = 1e-3,
                                          .network = small,
                                          .history_len = 1,
                                          .optimizer = Adam{},
                                          .max_gradient_norm = 1,
                                          .max_gradient_value = {},
                                          .batch_size = 16,
                                          .lambda = 0.5,
                                          .normalize_observations = true,
                                          .normalize_rewards = true,
                                          .rollout_steps = 32,
                                          .epochs = 1,
                                          .epsilon = 0.1}));
  learns<Kite>(Td7(Kite::spec(), {.seed = 1,
                                  .gamma = 0.9,
                                  .learning_rate = 1e-3,
                                  .network = small,
                                  .history_len = 1,
                                  .optimizer = Adam{},
                                  .max_gradient_norm = {},
                                  .max_gradient_value = {},
                                  .critic_network = small,
                                  .critic_learning_rate = {},
                                  .critic_optimizer = {},
                                  .critic_only = {},
                                  .batch_size = 8,
                                  .replay = {},
                                  .warmup_steps = 120,
                                  .update_every = 1,
                                  .updates_per_round = 1,
                                  .target_every = 5,
                                  .tau = 1,
                                  .n_step = 1,
                                  .loss = Huber{},
                                  .n_critics = 2,
                                  .noise = {},
                                  .policy_delay = 2,
                                  .target_noise = 0.2,
                                  .target_noise_clip = 0.5,
                                  .normalize_observations = true,
                                  .normalize_rewards = true,
                                  .embedding_size = 8}));
  learns<Kite>(Sac(Kite::spec(), {.network = small,
                                  .warmup_steps = 120,
                                  .normalize_observations = true,
                                  .normalize_rewards = true,
                                  .noise_steps = 4,
                                  .quantiles = QuantileOptions()}));
  learns<Kite>(Td3(Kite::spec(), {.network = small,
                                  .warmup_steps = 120,
                                  .normalize_observations = true,
                                  .normalize_rewards = true,
                                  .quantiles = {},
                                  .cloning_alpha = 2.5}));
  learns<CartPole>(Dqn(CartPole::spec(), {.network = small,
                                          .warmup_steps = 120,
                                          .normalize_observations = true,
                                          .normalize_rewards = true,
                                          .quantiles = QuantileOptions()}));
  learns<CartPole>(AgentOf<A2c>(CartPole::spec()));
  SarsaOptions sarsa;
  sarsa.warmup_steps = 120;
  learns<CartPole>(AgentOf<ExpectedSarsa>(CartPole::spec(), sarsa));
}

void networks_and_sampling() {
  const Layer convolution{
      .size = 2,
      .kernel = 3,
      .stride = 1,
      .module = {},
      .padding = Padding::same(),
      .pool = Pooling{.type = PoolType::average, .kernel = 2, .stride = 2, .padding = 0},
      .blocks = 1};
  const Embedder tiles{.layers = {convolution}, .dimensions = 2};
  const Embedder units{.layers = {{.size = 4}},
                       .entities = Entities{.pool = PoolType::max, .attention = 1, .heads = 2}};
  const EnvironmentSpec spec{Dict({{"map", Box({1, 4, 4})}, {"units", Box({3, 2})}}), Discrete(3)};
  const Ppo agent(spec, {.network = {.hidden = {4},
                                     .activation = Activation::gelu,
                                     .embedders = {{"map", tiles}, {"units", units}}},
                         .shared_trunk = true});
  const Policy policy = Policy::from_bytes(agent.policy().to_bytes());
  Policy::State state(policy);
  state.set_sampling({.temperature = 1, .seed = 7});
  ActionDetails details;
  policy.act(state, std::vector<float>(22, 1), {}, details);
  expect(policy.can_sample() && details.probabilities.size() == 3 && details.value.has_value());

  Ppo before({Dict({{"a", Box({1})}}), Discrete(2)});
  Ppo after({Dict({{"a", Box({1})}, {"b", Box({1})}}), Discrete(2)});
  expect(!after.adapt_from(before.policy()).empty());
  after.act({0, 0});
  expect(after.discard());
}

/// Whoever takes the last of five sticks wins.
struct Sticks {
  int left = 0;
  PlayerId mover = 0;

  static GameSpec spec() {
    const EnvironmentSpec spaces{Box({1}), Discrete(2), true};
    return {.players = {{.name = "a", .spaces = spaces, .team = "first"},
                        {.name = "b", .spaces = spaces, .team = "second"}},
            .state = Box({1}),
            .scripts = {"one"},
            .random_opening = 0};
  }
  void reset(std::uint64_t /*seed*/, GameTurn& turn) {
    left = 5;
    turn.ask(mover = 0);
  }
  void step(GameTurn& turn) {
    left -= 1 + static_cast<int>(turn.action(mover).index());
    if (left > 0) return turn.ask(mover = 1 - mover);
    turn.reward(1 - mover, -1);
    turn.reward_team(mover == 0 ? "first" : "second", 1);
    turn.set_winner(mover);
    turn.terminate();
  }
  float observe(PlayerId /*player*/) const { return static_cast<float>(left); }
  float state() const { return static_cast<float>(mover); }
  std::array<bool, 2> mask(PlayerId /*player*/) const { return {true, left > 1}; }
  int script(std::string_view /*name*/, PlayerId /*player*/, Random& /*random*/) const { return 0; }
};
static_assert(MultiAgentEnvironment<Sticks>);

void games(const fs::path& here) {
  const auto make = [] { return Sticks(); };
  expect(check_environment(make).passed());
  Ppo agent(Sticks::spec().spaces_with_state(0), {.critic_only = {"state"}, .rollout_steps = 32});
  train(agent, make,
        {.steps = 99,
         .players = {},
         .share_policies = true,
         .self_play = SelfPlayOptions{
             .pool_size = 2, .every = 20, .latest_share = 0.5, .random_opening = 1}});
  const MatchResult match =
      play_match({.fixed = "one"}, {.fixed = "one", .policy = {}, .learner = {}, .temperature = 0},
                 make, {.games = 4, .seed = 1, .random_opening = 0, .episode_limit = 9});
  const auto [wins, draws, losses, score, low, high, distinct] = match;
  expect(wins == 2 && draws == 0 && losses == 2 && score == 0.5 && low < high && distinct > 0);

  std::map<std::string, Agent> agents;
  agents.emplace("red", Ppo(TeamFight::spec().players[0].spaces));
  agents.emplace("blue", Dqn(TeamFight::spec().players[0].spaces));
  expect(train(agents, [] { return TeamFight(); }, {.steps = 30}).policies.contains("red"));

  Policy stored = Policy::load(here / "runs/self-play/policy.safetensors");
  stored.set_sampling({.temperature = 2});
  ConnectFour board;
  board.drop(stored.act(board.observe(0), board.mask(0)).index());
  Ppo host(ConnectFour::spec().players[0].spaces);
  board.drop(host.take_turn(board.mover(), board.observe(1), board.mask(1)).index());
  expect(host.has_open_action(1) && !board.over() && board.winner() == GameTurn::nobody);
  host.add_reward({1}, 1);
  host.finish({0, 1});
  expect(host.steps() == 1);
}

void imitation(const fs::path& scratch) {
  const fs::path file = scratch / "shown.jsonl";
  DemonstrationWriter recording(file, Kite::spec());
  for (int step = 0; step < 40; ++step)
    recording.add({.observation = 0.1F,
                   .action = 0.5F,
                   .reward = 1,
                   .terminated = step % 4 == 3,
                   .truncated = false,
                   .mask = {},
                   .next_observation = 0.1F});
  Ppo agent(Kite::spec(), {.rollout_steps = 32});
  Imitator clone(agent, {.data = file.string(),
                         .learning_rate = 1e-2,
                         .optimizer = Adam{},
                         .batch_size = 8,
                         .sequence_steps = 4,
                         .deviation = 0.2,
                         .held_out = 0.1,
                         .patience = 5,
                         .update_every = 4,
                         .capacity = 99,
                         .smoothing = 0.1});
  Policy cloned = train(clone, {.steps = 300}).policy;
  expect(std::abs(cloned.act(0.1F)[0] - 0.5F) < 0.1F);
  agent.start_from(cloned);
  agent.set_fine_tuning({.warmup_steps = 32, .hold_steps = 64});

  Kite kite;
  Imitator student(agent);
  student.demonstrate(0.1F, 0.5F);
  student.demonstrate_for(1, 0.1F, 0.5F);
  student.finish({0, 1});
  const Teacher teacher{.policy = {},
                        .function = [](const Sample& /*seen*/, std::span<const float> /*mask*/,
                                       Action& action) { action = Action(action.space(), 0.5); },
                        .path = {}};
  expect(train(student, kite, {.steps = 600, .teacher = teacher}).updates > 0);
  learns<Kite>(std::move(agent));
}

}  // namespace

int main(int argc, char** argv) {
  const fs::path scratch = "v2-scratch";
  try {
    expect(argc == 2);
    fs::remove_all(scratch);
    fs::create_directory(scratch);
    simulators(scratch);
    algorithms();
    networks_and_sampling();
    games(argv[1]);
    imitation(scratch);
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
}
