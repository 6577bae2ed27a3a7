#include "run/games/contest.hpp"

#include <bit>
#include <cmath>
#include <set>

#include "policy/sampling.hpp"
#include "rollout/bad_episode.hpp"
#include "run/evaluation/animation.hpp"

namespace tandem::detail {
namespace {

/// Games are numbered as they start. Unlike a batch of environments, a copy may stand idle.
class ContestPlayer {
 public:
  ContestPlayer(Contest& contest, GameBatch& batch, const EvaluateOptions& options,
                const EvaluationControl& control)
      : contest_(contest),
        batch_(batch),
        options_(options),
        control_(control),
        curriculum_(options.curriculum),
        stepper_({&batch}, contest.lineup,
                 {.evaluation = true, .curriculum = curriculum_.empty() ? nullptr : &curriculum_}),
        plays_(batch.size()) {
    curriculum_.finish();
    if (!options.animation.empty()) animation_.emplace();
  }

  std::optional<PlayedEpisodes> run() {
    for (std::int64_t steps = 0; !scores_.complete(options_, control_); steps += batch_.size()) {
      if (control_.interrupt != nullptr && *control_.interrupt) return std::nullopt;
      if (control_.on_step) control_.on_step(scores_.count(), steps);
      for (Index copy = 0; copy < batch_.size() && started_ < options_.episodes; ++copy) {
        if (stepper_.idle(copy)) start(copy);
      }
      for (Index copy = 0; copy < batch_.size(); ++copy) trace(copy);
      const bool animated = animation_ && plays_[0].game == 0 && !stepper_.idle(0);
      stepper_.step();
      record(Ending::natural);
      for (Index copy = 0; copy < batch_.size(); ++copy) {
        if (!stepper_.idle(copy) && stepper_.table(copy).length >= options_.episode_limit)
          stepper_.cut_off(copy);
      }
      record(Ending::limit);
      if (animated) animation_->add_step(batch_, 0, stepper_.idle(0));
    }
    if (animation_) animation_->save(options_.animation);
    PlayedEpisodes played = scores_.summarize();
    played.distinct = std::ssize(courses_);
    return played;
  }

 private:
  using Ending = EpisodeScores::Ending;
  struct Play {
    std::int64_t game = 0;
    /// A hash of its seating, and of all that its players have seen and done.
    std::uint64_t course = 0;
  };

  void start(Index copy) {
    const std::int64_t game = started_++;
    const Index sides = std::ssize(contest_.seatings);
    plays_[copy] = {game, static_cast<std::uint64_t>(game % sides)};
    stepper_.start(copy, derive_seed(options_.seed, control_.use, game / sides),
                   contest_.seatings[game % sides], contest_.random_opening);
    if (animation_ && game == 0) animation_->add_step(batch_, copy, /*is_last=*/false);
  }

  void mix(Index copy, std::span<const float> values) {
    std::uint64_t& course = plays_[copy].course;
    for (const float value : values)
      course = course * 0x100000001B3U + std::bit_cast<std::uint32_t>(value);
    course = scramble(course);
  }

  void trace(Index copy) {
    const GameTable& table = stepper_.table(copy);
    for (PlayerId player = 0; table.turn->active && player < std::ssize(table.seats); ++player) {
      const TurnData::Player& said = table.turn->players[player];
      if (!said.moves) continue;
      mix(copy, table.turn->observation(player));
      // Its previous action, which a blind player's observation would not show.
      if (table.seats[player].took_part) mix(copy, said.action);
    }
  }

  void record(Ending ending) {
    for (GameEnd& end : stepper_.ended()) {
      const GameTable& table = stepper_.table(end.copy);
      for (PlayerId player = 0; player < std::ssize(table.seats); ++player) {
        if (table.seats[player].took_part) mix(end.copy, table.turn->players[player].action);
        mix(end.copy, std::array{static_cast<float>(table.seats[player].total)});
      }
      courses_.insert(plays_[end.copy].course);
      if (end.bad) scores_.add_bad(*end.bad, options_, control_);
      scores_.add(plays_[end.copy].game, {end.mean_return, end.length,
                                          end.bad ? Ending::bad : ending, std::move(end.info)});
    }
    stepper_.ended().clear();
  }

  Contest& contest_;
  GameBatch& batch_;
  const EvaluateOptions& options_;
  const EvaluationControl& control_;
  CurriculumState curriculum_;
  GameStepper stepper_;
  std::vector<Play> plays_;
  std::optional<Animation> animation_;
  std::int64_t started_ = 0;
  EpisodeScores scores_;
  std::set<std::uint64_t> courses_;
};

}  // namespace

std::vector<Index> add_scored(Lineup& lineup, const std::map<std::string, Policy>& policies) {
  std::vector<Index> added;
  added.reserve(policies.size());
  for (const auto& [name, policy] : policies)
    added.push_back(lineup.add(Controller{
        .name = name, .policy = std::make_unique<FrozenPolicy>(policy), .scored = true}));
  return added;
}

std::optional<PlayerChoice> evaluation_opponent(const TrainOptions& options) {
  if (options.evaluation && options.evaluation->opponent) return options.evaluation->opponent;
  if (options.self_play) return PlayerChoice{.fixed = std::string(random_player)};
  return std::nullopt;
}

Contest evaluation_contest(const GameSpec& game, const std::map<std::string, Policy>& policies,
                           const TrainOptions& options) {
  Contest contest{Lineup(game)};
  Lineup& lineup = contest.lineup;
  contest.seatings = {
      lineup.seat(add_scored(lineup, policies), options.players, options.share_policies)};
  if (const std::optional<PlayerChoice> opponent = evaluation_opponent(options))
    contest.seatings = lineup.alternate(contest.seatings.front(),
                                        lineup.all(lineup.add(*opponent, "evaluation.opponent")));
  return contest;
}

std::unique_ptr<GameBatch> make_contest_games(const BatchFactory& factory, BatchRequest request,
                                              std::int64_t games) {
  request.size = std::clamp<Index>(games, 1, 16);
  return make_games(factory, request);
}

std::optional<PlayedEpisodes> play_games(Contest& contest, GameBatch& batch,
                                         const EvaluateOptions& options,
                                         const EvaluationControl& control) {
  validated(options);
  for (Index i = 0; i < contest.lineup.size(); ++i) {
    Controller& controller = contest.lineup[i];
    if (!controller.scored || !controller.policy) continue;
    if (options.temperature > 0) require_sampling(data_of(controller.policy->policy()));
    controller.temperature = options.temperature;
  }
  return ContestPlayer(contest, batch, options, control).run();
}

EvaluateOptions match_evaluation(const MatchOptions& options, double temperature) {
  validated(options);
  return {.episodes = options.games,
          .seed = options.seed,
          .episode_limit = options.episode_limit,
          .temperature = temperature};
}

MatchResult match_result(const PlayedEpisodes& played) {
  MatchResult result{.distinct_games = played.distinct};
  for (const Metrics& game : played.sound) {
    const std::optional<double> score = game.find(score_number);
    ++(score == 1 ? result.wins : score == 0 ? result.losses : result.draws);
  }
  result.score = (static_cast<double>(result.wins) + static_cast<double>(result.draws) / 2) /
                 static_cast<double>(played.sound.size());
  constexpr double z = 1.959964;
  const double slack = z * z / static_cast<double>(result.distinct_games);
  const double centre = (result.score + slack / 2) / (1 + slack);
  const double half =
      std::sqrt(slack * (result.score * (1 - result.score) + slack / 4)) / (1 + slack);
  result.low = std::clamp(centre - half, 0.0, result.score);
  result.high = std::clamp(centre + half, result.score, 1.0);
  return result;
}

MatchResult play_match(const PlayerChoice& first, const PlayerChoice& second,
                       const BatchFactory& factory, const MatchOptions& options) {
  const EvaluateOptions evaluation = match_evaluation(options, first.temperature);
  const auto batch = make_contest_games(factory, evaluation_request(evaluation), options.games);
  Contest contest{Lineup(batch->game())};
  Lineup& lineup = contest.lineup;
  const Index own = lineup.add(first, "the first player");
  lineup[own].scored = true;
  contest.seatings =
      lineup.alternate(lineup.all(own), lineup.all(lineup.add(second, "the second player")));
  contest.random_opening = options.random_opening.value_or(contest.random_opening);
  return match_result(play_games(contest, *batch, evaluation, {}).value_or(PlayedEpisodes()));
}

}  // namespace tandem::detail
