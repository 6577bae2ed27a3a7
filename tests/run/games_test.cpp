#include "support/games.hpp"

#include "support/checkpoints.hpp"

namespace tandem::test {
namespace {

/// A seeker chases a hider along a line. They have different observations, and real actions.
struct Chase {
  struct Options {
    double speed = 0.2;
    void fields(Fields& table) { table.add("speed", speed, "The seeker's."); }
  };

  Options settings{};
  std::array<float, 2> places{};
  std::int32_t time = 0;

  static GameSpec spec() {
    return {.players = {{"hider", {Box({2}), Box({1}, -1, 1)}},
                        {"seeker", {Box({1}), Box({1}, -1, 1)}}},
            .state = Box({2})};
  }
  Options& options() { return settings; }
  void reset(std::uint64_t seed, GameTurn& turn) {
    places = {static_cast<float>(Random(seed).uniform(-1, 1)), 0};
    time = 0;
    turn.ask(0);
  }
  void step(GameTurn& turn) {
    const PlayerId mover = time++ % 2;
    places[mover] += turn.action(mover)[0] * static_cast<float>(mover == 0 ? 0.1 : settings.speed);
    turn.reward(0, std::abs(places[0] - places[1]));
    turn.reward(1, -std::abs(places[0] - places[1]));
    time < 7 ? turn.ask(1 - mover) : turn.truncate();
  }
  std::span<const float> observe(PlayerId player) const {
    return std::span(places).subspan(player);
  }
  std::array<float, 2> state() const { return places; }
  void report_info(EpisodeInfo& info) const { info.last("speed", settings.speed); }
  std::vector<std::byte> save_state() const { return detail::pack_state(places, time); }
  void load_state(std::span<const std::byte> bytes) { detail::unpack_state(bytes, places, time); }
};

Config game_config(const SmallAlgorithm& algorithm, const std::vector<std::string>& more) {
  Registry with_chase = registry();
  with_chase.add_environment("Chase", [](const Chase::Options& options) { return Chase{options}; });
  std::vector<std::string> settings = algorithm.settings;
  settings.insert(
      settings.end(),
      {"algorithm=" + algorithm.name, "network.hidden=[8]", "steps=300", "environments=3",
       R"(evaluation={"every": 100, "episodes": 2, "final_episodes": 2})"});
  settings.insert(settings.end(), more.begin(), more.end());
  return Config::parse("{}", settings, with_chase);
}

Config ppo_config(const std::vector<std::string>& more) {
  const std::vector<SmallAlgorithm> all = small_algorithms();
  return game_config(*std::ranges::find(all, "ppo", &SmallAlgorithm::name), more);
}

using OptionChange = std::function<void(TrainOptions&)>;

MultiAgentResult run_game(const Config& config, const OptionChange& change = {}) {
  std::map<std::string, Agent> agents = config.make_agents();
  TrainOptions options = config.train_options();
  if (change) change(options);
  return train(agents, config.environment_factory(), options);
}

/// A run that pauses twice, and that has threads in between, against one that never does.
void check_resumes(const Config& config) {
  const ScratchFolder folder;
  run_game(config, [&](TrainOptions& options) { options.checkpoint.path = folder / "whole"; });
  for (const std::int64_t pause : {73, 170, 1000}) {
    run_game(config, [&](TrainOptions& options) {
      options.checkpoint.path = folder / "parts";
      if (pause > 73) options.resume = folder / "parts";
      options.stop_after = pause;
      options.threads = pause == 170 ? 2 : 1;
    });
  }
  CHECK(differences(tensors_of(folder / "whole"), tensors_of(folder / "parts")).empty());
}

std::vector<std::string> agents_of(const std::vector<std::string>& settings) {
  return detail::keys_of(ppo_config(settings).make_agents());
}

/// Whether each evaluation's policy became the best, and what the run's rating was then.
std::vector<std::pair<bool, double>> selections(const Config& config) {
  std::vector<std::pair<bool, double>> made;
  run_game(config, [&](TrainOptions& options) {
    options.on_evaluation = [&](const EvaluationEvent& event) { made.emplace_back(event.best, 0); };
    options.on_metrics = [&](const MetricsEvent& event) {
      if (event.metrics.find("eval/mean_reward"))
        made.back().second = event.metrics.find("self_play/elo").value_or(0);
    };
  });
  return made;
}

}  // namespace

TEST_CASE("Self-play resumes bit for bit with every algorithm, on any number of threads",
          "[games]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    check_resumes(game_config(algorithm, {algorithm.discrete ? "env=ConnectFour-v0" : "env=Chase",
                                          R"(self_play={"pool_size": 3, "every": 40})"}));
  }
}

TEMPLATE_TEST_CASE("Teams, memories and fixed players resume bit for bit", "[games]",
                   EVERY_BACKEND) {
  const std::string backend = backend_setting<TestType>();
  check_resumes(ppo_config({backend, "env=TeamFight-v0", "players.blue=nearest",
                            R"(critic_only=["state"])", "normalize_rewards=true"}));
  check_resumes(ppo_config({backend, "env=Chase", "self_play.pool_size=2", "history_len=2",
                            "network.recurrent.size=3",
                            R"(env.curriculum.speed={"low": 0.1, "high": 0.5})"}));
}

TEST_CASE("Players with equal spaces share a learner unless they are told otherwise", "[games]") {
  using Names = std::vector<std::string>;
  const std::string fight = "env=TeamFight-v0";
  CHECK(agents_of({fight}) == Names{"shared"});
  CHECK(agents_of({"env=Chase"}) == Names{"hider", "seeker"});
  CHECK(agents_of({fight, "players.blue=random"}) == Names{"red"});
  CHECK(agents_of({fight, "players.blue=random", "share_policies=false"}) ==
        Names{"red_0", "red_1", "red_2"});
  CHECK(
      agents_of(
          {fight,
           R"(players={"*": {"learner": "all"}, "red_*": "random", "red_1": {"learner": "scout"}})"}) ==
      Names{"all", "scout"});

  auto agents = ppo_config({"env=ConnectFour-v0", "share_policies=false"}).make_agents();
  CHECK(agents.at("first").policy().weights() != agents.at("second").policy().weights());
  CHECK_REFUSED("'hider' and 'seeker' have different spaces",
                agents_of({"env=Chase", R"(players={"*": {"learner": "both"}})"}));
  CHECK_REFUSED("unknown player or team 'blu'", agents_of({fight, "players.blu=random"}));
  CHECK_REFUSED("no player of the game to learn", agents_of({fight, R"(players={"*": "random"})"}));
  CHECK_REFUSED("part of a file's name", agents_of({fight, "players.red.learner=../x"}));
  CHECK_REFUSED("make_agents()", ppo_config({"env=Chase"}).make_agent());
}

TEST_CASE("What does not fit a game is refused by name", "[games]") {
  const auto chase = [] { return Chase(); };
  Ppo hider(Chase::spec().players[0].spaces);
  CHECK_REFUSED("for player 'seeker', the agent was made for", train(hider, chase, {.steps = 9}));
  TrainOptions options{.steps = 9, .players = {{"seeker", {.fixed = "random"}}}};
  Ppo cheat(Chase::spec().spaces_with_state(0));
  CHECK_REFUSED("would act on the game's state", train(cheat, chase, options));
  options.self_play.emplace();
  CHECK_REFUSED("at least two teams", train(hider, chase, options));
  options.on_step = [](const StepEvent&) {};
  CHECK_REFUSED("on_step does not work with a game", train(hider, chase, options));
  CHECK(hider.steps() == 0);

  const std::string board = "env=ConnectFour-v0";
  CHECK_REFUSED("'samplers' does not", run_game(ppo_config({board, "threads=2", "samplers=1"})));
  CHECK_REFUSED("Did you mean 'minimax'", run_game(ppo_config({board, "players.first=minimx"})));
  CHECK_REFUSED("self_play needs a game",
                run_game(ppo_config({"env=CartPole-v1", "self_play={}"})));
}

TEST_CASE("A critic that saw the state leaves a policy that needs none", "[games]") {
  const Config config = ppo_config({"env=TeamFight-v0", R"(critic_only=["state"])"});
  const Policy policy = run_game(config).run.policy;
  CHECK(policy.spec().observation.size() == TeamFight::spec().players[0].spaces.observation.size());
  CHECK(evaluate(policy, [] { return TeamFight(); }, {.episodes = 3}).returns.size() == 3);
}

TEST_CASE("Learners who meet each other are never chosen by their return", "[games]") {
  const std::vector<std::string> common{"env=Chase", "steps=1200", "evaluation.every=60"};
  for (const auto& [best, rating] : selections(ppo_config(common))) CHECK(best);

  std::vector<std::string> rated = common;
  rated.emplace_back("self_play={}");
  double greatest = 0;
  int passed_over = 0;
  for (const auto& [best, rating] : selections(ppo_config(rated))) {
    CHECK(best == (rating >= greatest));
    greatest = std::max(greatest, rating);
    passed_over += best ? 0 : 1;
  }
  CHECK(passed_over > 0);
}

TEST_CASE("A checkpoint of several learners loads whole or not at all", "[games]") {
  const ScratchFolder folder;
  const Config config = ppo_config({"env=Chase", "self_play={}"});
  run_game(config, [&](TrainOptions& options) { options.checkpoint.path = folder / "run"; });
  std::map<std::string, Agent> agents = config.make_agents();
  const Tensors before = tensors_of(agents.at("seeker"));
  CHECK_REFUSED("holds the agents hider, seeker", agents.at("hider").load(folder / "run"));
  TrainOptions options = config.train_options();
  options.resume = folder / "run";
  options.self_play = SelfPlayOptions{.pool_size = 2};
  CHECK_REFUSED("pool_size cannot fall to 2", train(agents, config.environment_factory(), options));
  CHECK(differences(before, tensors_of(agents.at("seeker"))).empty());

  options.self_play.reset();
  options.steps = 400;
  CHECK(train(agents, config.environment_factory(), options).run.steps >= 400);
}

TEST_CASE("A match alternates sides, and counts a repeated game once", "[games]") {
  const auto first_always_wins = [] {
    return Play::of({"", ""}, {asking({0}), [](GameTurn& turn) {
                                 turn.reward(1, 5);
                                 turn.set_winner(0);
                                 turn.terminate();
                               }});
  };
  const PlayerChoice still{.policy = Ppo(clock_spaces()).policy()};
  const MatchResult even = play_match(still, still, first_always_wins, {.games = 41});
  CHECK((even.wins == 21 && even.draws == 0 && even.losses == 20 && even.distinct_games == 2));
  CHECK(even.high - even.low > 0.8);

  const auto board = [] { return ConnectFour(); };
  const MatchResult sweep =
      play_match({.fixed = "minimax-6"}, {.fixed = "random"}, board, {.games = 10});
  CHECK((sweep.wins == 10 && sweep.distinct_games == 10));
  // Wilson's lower end for n of n is n / (n + z^2).
  CHECK(distance({sweep.score, sweep.low, sweep.high}, {1, 10 / (10 + 3.841459), 1}) < 1e-6);

  // A policy that fits one side stays on it, and the hider's return is always the greater.
  const PlayerChoice hider{.policy = Ppo(Chase::spec().players[0].spaces).policy()};
  const auto chase = [] { return Chase(); };
  CHECK(play_match(hider, {.fixed = "random"}, chase, {.games = 6}).wins == 6);
  CHECK(play_match({.fixed = "random"}, hider, chase, {.games = 6}).losses == 6);
  CHECK_REFUSED("the policy was made for", play_match(hider, hider, chase));
  CHECK_REFUSED("needs a game", play_match(hider, hider, [] { return CartPole(); }));
}

TEST_CASE("A program's own environment keeps the name of a newer bundled one", "[games]") {
  Registry own;
  own.add_environment("ConnectFour-v0", [] { return CartPole(); });
  CHECK(Config::parse("{}", {"algorithm=ppo", "env=ConnectFour-v0"}, own).make_agent().spec() ==
        CartPole::spec());
  CHECK_REFUSED("already registered",
                own.add_environment("ConnectFour-v0", [] { return CartPole(); }));
}

}  // namespace tandem::test
