// The jobs that play a game with saved policies: match, and eval's part for games.

#include <filesystem>
#include <set>

#include "command/jobs/jobs.hpp"
#include "command/progress.hpp"
#include "command/run_folder.hpp"
#include "io/json.hpp"
#include "platform/paths.hpp"
#include "run/games/contest.hpp"

namespace tandem::detail {
namespace {

/// Those of a run's folder. A lone file has the defaults.
TrainOptions options_of_run(const std::filesystem::path& source, const Registry& registry) {
  if (std::error_code ignored; !std::filesystem::exists(source / config_file, ignored)) return {};
  return parse_config(config_text(text(source / config_file)), {}, registry, {.runs_code = false})
      .train_options();
}

/// One side of a match: saved policies, or else the name of a script or "random".
struct MatchSide {
  MatchSide(std::string given, double its_temperature, const Registry& registry)
      : source(std::move(given)), temperature(its_temperature) {
    FieldVisitor().add("the temperature", temperature, {}, Range::between(0, 1e6));
    std::error_code ignored;
    if (source != random_player && std::filesystem::exists(path_of(source), ignored))
      policies = open_policies(source, registry);
  }

  Seating seat(Lineup& lineup, bool scored, const Registry& registry) {
    const std::string key = scored ? "the first player" : "the second player";
    if (policies.empty())
      added.push_back(lineup.add({.fixed = source, .temperature = temperature}, key));
    for (const auto& [name, policy] : policies) {
      added.push_back(lineup.add({.policy = policy, .temperature = temperature}, key));
      lineup[added.back()].name = policies.size() > 1 ? name : source;
    }
    for (const Index controller : added) lineup[controller].scored = scored;
    if (added.size() == 1) return lineup.all(added.front());
    const TrainOptions run = options_of_run(path_of(source), registry);
    return lineup.seat(added, run.players, run.share_policies);
  }

  /// False where only the fixed players of its run would play in its name.
  bool plays_in(const Seating& seating) const {
    return std::ranges::find_first_of(seating, added) != seating.end();
  }

  std::vector<Index> added;  // Its own controllers.
  std::string source;
  double temperature;
  std::map<std::string, Policy> policies;
};

}  // namespace

void log_opponent(const TrainOptions& options, const CommandLog& log) {
  if (const std::optional<PlayerChoice> opponent = evaluation_opponent(options))
    log.info(text("Evaluation plays against ", opponent->fixed, "."));
}

void require_rankable_game(const Config& config) {
  const TrainOptions& options = config.train_options();
  if (!makes_games(factory_or_none(config)) || (options.evaluation && options.evaluation->opponent))
    return;
  const GameSpec game = make_games(config.environment_factory(), {})->game();
  const auto names = learner_names(game, options.players, options.share_policies);
  std::set<std::string> teams;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) teams.insert(game.players[i].team);
  }
  if (teams.size() > 1)
    refuse("--sweep ranks its trials by their return, and these learners meet each other. Set ",
           "evaluation.opponent; or if they cooperate, put them in one team");
}

PlayedEpisodes evaluate_in_game(const Arguments& arguments, const Registry& registry,
                                const GameEvaluation& wanted) {
  const auto games = make_contest_games(wanted.factory, wanted.request, wanted.options.episodes);
  TrainOptions run = options_of_run(path_of(arguments.source), registry);
  if (!arguments.opponent.empty())
    run.evaluation = EvaluationSchedule{.opponent = PlayerChoice{.fixed = arguments.opponent}};
  Contest contest = evaluation_contest(games->game(), wanted.policies, run);
  if (contest.lineup.scored_teams(contest.seatings.front()).size() > 1)
    arguments.log.info("The policies play every team. For a measure of strength, add --opponent");
  log_opponent(run, arguments.log);
  return play_games(contest, *games, wanted.options, wanted.control).value_or(PlayedEpisodes());
}

void match_job(const Arguments& arguments, const Registry& registry) {
  MatchSide first(arguments.source, arguments.evaluation.temperature, registry);
  MatchSide second(arguments.opponent, arguments.opponent_temperature, registry);
  const MatchSide& saved = first.policies.empty() ? second : first;
  if (saved.policies.empty() && arguments.env.empty())
    refuse("neither '", first.source, "' nor '", second.source,
           "' is a saved policy or a run, so give the game with --env");
  EnvironmentChoice choice =
      saved.policies.empty()
          ? EnvironmentChoice::parse(arguments.env)
          : environment_of(saved.policies.begin()->second, saved.source, arguments, registry);

  EvaluateOptions options = match_evaluation(arguments.match, first.temperature);
  options.curriculum = choice.curriculum;
  BatchRequest request = evaluation_request(options);
  request.warn = [&](std::string_view message) { arguments.log.warning(message); };
  const auto games =
      make_contest_games(choice.find(entries_of(registry)), request, options.episodes);
  Contest contest{Lineup(games->game())};
  const Seating home = first.seat(contest.lineup, /*scored=*/true, registry);
  contest.seatings =
      contest.lineup.alternate(home, second.seat(contest.lineup, /*scored=*/false, registry));
  std::erase_if(contest.seatings, [&](const Seating& one) { return !second.plays_in(one); });
  if (contest.seatings.empty())
    refuse("the policies of ", first.source, " and of ", second.source,
           " all play the same team, so they cannot meet; give single policy files");
  contest.random_opening = arguments.match.random_opening.value_or(contest.random_opening);
  const PlayedEpisodes played = play_games(contest, *games, options, {}).value_or(PlayedEpisodes());
  const MatchResult result = match_result(played);

  if (played.unfinished > 0)
    arguments.log.warning(text(played.unfinished, " games did not end within --episode-limit"));
  if (2 * result.distinct_games < options.episodes)
    arguments.log.warning(text("only ", result.distinct_games, " of the games differ, and the ",
                               "interval is that of so many. For more variety, raise ",
                               "--random-opening or a temperature"));
  if (arguments.json)
    return print(dump_json({{"games", options.episodes},
                            {"wins", result.wins},
                            {"draws", result.draws},
                            {"losses", result.losses},
                            {"score", result.score},
                            {"interval", {result.low, result.high}},
                            {"distinct_games", result.distinct_games}}));
  print(text(first.source, " against ", second.source, ": ", result.wins, " wins, ", result.draws,
             " draws and ", result.losses, " losses. Score ", fixed(result.score, 3),
             "; 95% confidence interval ", fixed(result.low, 3), " to ", fixed(result.high, 3),
             "."));
}

}  // namespace tandem::detail
