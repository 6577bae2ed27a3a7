#include "rollout/games/self_play.hpp"

#include "support/games.hpp"
#include "support/scenery.hpp"

namespace tandem::test {
namespace {

/// A pool of three, with a version for every step.
struct League {
  Agent agent = Ppo(clock_spaces(), {.network = {.hidden = {2}}});
  detail::Learners learners{detail::core_of(agent)};
  detail::Lineup lineup{detail::checked(Play::of({"", ""}, {}).spec())};
  detail::SelfPlay pool{
      {.pool_size = 3, .every = 1, .latest_share = 0.25},
      100,
      learners,
      lineup,
      lineup.all(lineup.add(detail::Controller{.learner = &learners.first(), .scored = true}))};

  void add_version() {
    learners.first().count_steps_of_others(1);
    pool.refresh();
  }
  /// Against the version in that slot, with that many wins in ten.
  void play(Index slot, int wins, int games = 3000) {
    for (int game = 0; game < games; ++game)
      pool.add_result({0, 1 + slot}, game * 7 % 10 < wins ? 1 : 0);
  }
  /// The share of games against the learner itself, and against each slot.
  std::array<double, 4> shares() {
    constexpr int games = 20'000;
    std::array<double, 4> made{};
    for (int seed = 0; seed < games; ++seed)
      made.at(std::ranges::max(pool.deal(seed, 4))) += 1.0 / games;
    return made;
  }
};

}  // namespace

TEST_CASE("The rating settles where Elo's formula gives the score", "[games]") {
  League league;
  league.add_version();
  league.play(0, 9);
  const double gap = 400 * std::log10(9.0);
  CHECK(std::abs(league.pool.rating() - (1200 + gap)) < 20);
  league.add_version();
  league.play(1, 1);
  CHECK(std::abs(league.pool.rating() - 1200) < 20);
}

TEST_CASE("Among four equals the rating stays where it began", "[games]") {
  const auto lottery = [random = Random(1)](GameTurn& turn) mutable {
    turn.set_winner(random.below(4));
    turn.terminate();
  };
  Ppo agent(clock_spaces(), {.network = {.hidden = {2}}, .rollout_steps = 100'000});
  double rating = 0;
  train(agent, [&] { return Play::of({"", "", "", ""}, {asking({0, 1, 2, 3}), lottery}); },
        {.steps = 20'000,
         .on_progress =
             [&](const Progress& now) { rating = now.metrics.find("self_play/elo").value_or(0); },
         .self_play = SelfPlayOptions{.every = 4000}});
  CHECK(std::abs(rating - 1200) < 40);
}

TEST_CASE("Versions that still win are met most, and the first stays in a full pool", "[games]") {
  League league;
  for (int i = 0; i < 3; ++i) league.add_version();
  league.play(0, 0);
  league.play(1, 10);
  league.play(2, 5);
  // The weights are 0.01 more than the squares of 1, 0 and 0.5.
  const auto shares_of = [](double first, double second, double third) {
    const double each = 0.75 / (first + second + third);
    return std::array{0.25, each * first, each * second, each * third};
  };
  CHECK(distance(league.shares(), shares_of(1.01, 0.01, 0.26)) < 0.015);
  for (int i = 0; i < 20; ++i) league.add_version();
  CHECK(distance(league.shares(), shares_of(1.01, 0.26, 0.26)) < 0.015);
}

TEST_CASE("A random opening is no learner's action", "[games]") {
  Lessons lessons;
  Agent agent = pupil(600, lessons);
  const auto end = [](GameTurn& turn) { turn.terminate(); };
  const Play play = Play::of({"", ""}, {asking({0, 1}), asking({0, 1}), asking({0, 1}), end});
  train(agent, [&] { return Play(play); },
        {.steps = 600, .self_play = SelfPlayOptions{.random_opening = 2}});
  // An opening is 0, 1 or 2 steps long, so the three steps are learned from as 1 to 2 to 3.
  for (const int time : {0, 1, 2})
    CHECK(std::abs(std::ranges::count(lessons, time, &Lesson::time) - Index{100} * (time + 1)) <
          30);
}

TEST_CASE("A frozen policy acts in a batch as the shipped one does", "[games]") {
  const EnvironmentSpec spec{Dict({{"gear", Discrete(3)}, {"speed", Box({2})}}),
                             Dict({{"turn", Discrete(4)}, {"push", Box({2}, -2, 2)}}), true};
  const Policy policy =
      Ppo(spec, {.network = {.hidden = {8}, .output_scale = 3, .recurrent = Recurrence{.size = 4}},
                 .history_len = 3})
          .policy();
  detail::FrozenPolicy frozen(policy);
  for (const double temperature : {0.0, 1.5}) {
    std::vector<Scenery> players{{spec, Random(1)}, {spec, Random(2)}, {spec, Random(3)}};
    std::vector<Policy::State> states(3);
    std::vector<std::vector<float>> memories(3);
    Matrix actions(3, spec.action.size());
    for (std::uint64_t step = 0; step < 8; ++step) {
      std::vector<detail::FrozenPolicy::Request> requests;
      const Index first = static_cast<Index>(step) % 3;
      for (Index i = first; i < 3; ++i) {
        players[i].next();
        players[i].mask.resize(spec.mask_size());
        requests.push_back(
            {players[i].observation, players[i].mask, actions.row(i), &memories[i], step});
      }
      frozen.act(requests, temperature);
      for (Index i = first; i < 3; ++i) {
        states[i].set_sampling({temperature, step});
        CHECK(distance(actions.row(i),
                       policy.act(states[i], players[i].observation, players[i].mask)) < 1e-5);
      }
    }
  }
}

}  // namespace tandem::test
