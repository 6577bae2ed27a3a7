// Who gets which reward, in games that are small enough to work out by hand.

#include "support/games.hpp"

namespace tandem::test {
namespace {

struct Taught {
  Lessons lessons;
  std::vector<EpisodeEvent> games;
  Metrics info;
};

Taught teach(const Play& play, std::int64_t steps, TrainOptions options = {}) {
  Taught taught;
  Agent agent = pupil(steps, taught.lessons);
  options.steps = steps;
  options.on_episode_info = [&](const EpisodeInfoEvent& event) {
    taught.games.push_back(event.episode);
    taught.info = event.info;
  };
  CHECK(train(agent, [&] { return play; }, options).steps == steps);
  return taught;
}

void first_wins(GameTurn& turn) {
  turn.reward(0, 1);
  turn.reward(1, -1);
  turn.terminate();
}

Play three_plies() {
  return Play::of({"", ""}, {asking({0}), asking({1}), asking({0}), first_wins});
}

}  // namespace

TEST_CASE("The loser's last move hears of the loss", "[games]") {
  const Taught taught = teach(three_plies(), 3);
  CHECK(taught.lessons == Lessons{{0, 0, 0, 0.5, 2}, {0, 2, 1, 1, -1}, {1, 1, -1, -1, -1}});
  REQUIRE(taught.games.size() == 1);
  CHECK(taught.games[0].episode_return == 0);
  CHECK(taught.games[0].length == 3);
  CHECK(taught.games[0].terminated);
  CHECK(!taught.info.find("match_score"));
}

TEST_CASE("Only the learners' actions are steps, and only their rewards are the return",
          "[games]") {
  const Taught taught = teach(three_plies(), 1, {.players = {{"a", {.fixed = "random"}}}});
  CHECK(taught.lessons == Lessons{{1, 1, -1, -1, -1}});
  CHECK(taught.games.at(0).episode_return == -1);
  CHECK(taught.info.find("match_score") == 0);
}

TEST_CASE("Rewards add up while a player waits, and none reaches an action before it", "[games]") {
  const auto pay = [](GameTurn& turn) {
    turn.reward(0, 1);
    turn.reward(1, 8);
  };
  const Taught taught = teach(Play::of({"", ""}, {asking({0}), asking({1}, pay), asking({1}, pay),
                                                  asking({0}, pay), first_wins}),
                              4);
  CHECK(taught.lessons ==
        Lessons{{0, 0, 3, 3.5, 3}, {0, 3, 1, 1, -1}, {1, 1, 8, 11.5, 2}, {1, 2, 7, 7, -1}});
  CHECK(taught.games.at(0).episode_return == (4 + 23) / 2.0);
}

TEST_CASE("A fallen member has the return of one who stayed", "[games]") {
  const auto pay = [](GameTurn& turn) { turn.reward_team("red", 4); };
  const auto fall = [](GameTurn& turn) { turn.leave(0); };
  const auto win = [](GameTurn& turn) {
    turn.reward_team("red", 8);
    turn.terminate();
  };
  const TrainOptions options{.players = {{"blue", {.fixed = "random"}}}};
  const std::vector<std::string> teams{"red", "red", "blue"};

  const Play at_once =
      Play::of(teams, {asking({0, 1, 2}), asking({1, 2}, fall), asking({1, 2}, pay), win});
  CHECK(teach(at_once, 4, options).lessons ==
        Lessons{{0, 0, 4, 4, -1}, {1, 0, 0, 4, 1}, {1, 1, 4, 8, 2}, {1, 2, 8, 8, -1}});

  // The opponent's moves start no round of red's.
  const Play in_turn = Play::of(teams, {asking({0}), asking({1}, fall), asking({2}), asking({2}),
                                        asking({1}), asking({2}, pay), win});
  CHECK(teach(in_turn, 3, options).lessons ==
        Lessons{{0, 0, 6, 6, -1}, {1, 1, 0, 6, 4}, {1, 4, 12, 12, -1}});
}

TEST_CASE("A truncation leaves a last observation to all who have not left", "[games]") {
  const auto fall = [](GameTurn& turn) { turn.leave(2); };
  const auto cut = [](GameTurn& turn) {
    turn.reward(2, 1);
    turn.truncate();
  };
  const Taught taught = teach(Play::of({"", "", ""}, {asking({0, 2}), asking({1}, fall), cut}), 3);
  CHECK(taught.lessons == Lessons{{0, 0, 0, 0, 2}, {1, 1, 0, 0, 2}, {2, 0, 1, 1, -1}});
  CHECK(!taught.games.at(0).terminated);

  const auto both = [](GameTurn& turn) {
    turn.terminate();
    turn.truncate();
  };
  CHECK(teach(Play::of({""}, {asking({0}), both}), 1).lessons == Lessons{{0, 0, 0, 0, -1}});
}

TEST_CASE("A player who comes back starts a new episode", "[games]") {
  const auto part = [](GameTurn& turn) {
    turn.leave(0);
    turn.truncate(1);
    turn.reward(1, 2);
  };
  const Play play =
      Play::of({"", "", ""}, {asking({0, 1}), asking({2}, part), asking({0, 1}), first_wins});
  CHECK(teach(play, 5).lessons == Lessons{{0, 0, 0, 0, -1},
                                          {0, 2, 1, 1, -1},
                                          {1, 0, 2, 2, 1},
                                          {1, 2, -1, -1, -1},
                                          {2, 1, 0, 0, -1}});
}

TEST_CASE("Each of several agents learns from its own players, and counts the run's steps",
          "[games]") {
  Lessons of_a;
  Lessons of_b;
  std::map<std::string, Agent> agents;
  agents.emplace("a", pupil(2, of_a));
  agents.emplace("b", pupil(1, of_b));
  Metrics info;
  const MultiAgentResult result =
      train(agents, three_plies,
            {.steps = 3, .on_episode_info = [&](const auto& event) { info = event.info; }});
  CHECK(of_a == Lessons{{0, 0, 0, 0.5, 2}, {0, 2, 1, 1, -1}});
  CHECK(of_b == Lessons{{1, 1, -1, -1, -1}});
  CHECK(result.policies.size() == 2);
  CHECK((agents.at("a").steps() == 3 && agents.at("b").steps() == 3));
  CHECK((info.find("return/a") == 1 && info.find("return/b") == -1));
}

TEST_CASE("A step that is refused names the player, and reaches no agent", "[games]") {
  const auto check_step = [](const std::string& words, const Play::Act& mistake) {
    Lessons lessons;
    Agent agent = pupil(1, lessons);
    const Play play = Play::of({"red", "blue"}, {asking({0}), [&](GameTurn& turn) {
                                                   turn.reward(0, 1);
                                                   mistake(turn);
                                                 }});
    CHECK_REFUSED(words, train(agent, [&] { return Play(play); }, {.steps = 5}));
    CHECK((agent.steps() == 0 && agent.open_streams() == 0 && lessons.empty()));
  };
  check_step("player 'b', whose turn it is not", [](GameTurn& turn) { turn.action(1); });
  check_step("reward() names player 2", asking({0}, [](GameTurn& turn) { turn.reward(2, 1); }));
  check_step("ask() names player -1", asking({-1}));
  check_step("unknown team 'rad'", asking({0}, [](GameTurn& turn) { turn.reward_team("rad", 1); }));
  check_step("asked no player to move", asking({}));
  check_step("the reward of player 'b' is nan",
             asking({0}, [](GameTurn& turn) { turn.reward(1, not_a_number); }));
}

TEST_CASE("A game with a bad value is cut off and counted", "[games]") {
  int calls = 0;
  Play play = three_plies();
  play.acts.back() = [&](GameTurn& turn) {
    first_wins(turn);
    if (++calls == 1) turn.reward(1, infinite);
  };
  const Taught taught = teach(play, 4, {.max_bad_episodes = 1});
  CHECK(taught.games.size() == 1);
  CHECK(std::ranges::count(taught.lessons, Lesson{0, 0, 0, 0, 2}) == 1);
  CHECK(std::ranges::count(taught.lessons, -1.0F, &Lesson::next_time) == 2);
}

}  // namespace tandem::test
