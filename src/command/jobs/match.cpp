// The jobs that play a game with saved policies: match, and eval's part for games.

#include <filesystem>

#include "command/jobs/jobs.hpp"
#include "command/progress.hpp"
#include "command/run_folder.hpp"
#include "io/json.hpp"
#include "run/games/contest.hpp"

namespace tandem::detail {
namespace {

/// Those of a run's folder. A lone file has the defaults.
TrainOptions options_of_run(const std::filesystem::path& source, const Registry& registry) {
  if (std::error_code ignored; !std::filesystem::exists(source / config_file, ignored)) return {};
  return parse_config(config_text((source / config_file).string()), {}, registry,
                      {.runs_code = false})
      .train_options();
}

/// One side of a match: saved policies, or else the name of a script or "random".
struct MatchSide {
  MatchSide(std::string given, double its_temperature, const Registry& registry)
      : source(std::move(given)), temperature(its_temperature) {
    FieldVisitor().add("the temperature", temperature, {}, Range::between(0, 1e6));
    std::error_code ignored;
    if (source != random_player && std::filesystem::exists(source, ignored))
      policies = open_policies(source, registry);
  }

  Seating seat(Lineup& lineup, bool scored, const Registry& registry) const {
    const std::string key = scored ? "the first player" : "the second player";
    std::vector<Index> added;
    if (policies.empty())
      added.push_back(lineup.add({.fixed = source, .temperature = temperature}, key));
    for (const auto& [name, policy] : policies) {
      added.push_back(lineup.add({.policy = policy, .temperature = temperature}, key));
      lineup[added.back()].name = policies.size() > 1 ? name : source;
    }
    for (const Index controller : added) lineup[controller].scored = scored;
    if (added.size() == 1) return lineup.all(added.front());
    const TrainOptions run = options_of_run(source, registry);
    return lineup.seat(added, run.players, run.share_policies);
  }

  std::string source;
  double temperature;
  std::map<std::string, Policy> policies;
};

}  // namespace

PlayedEpisodes evaluate_in_game(const Arguments& arguments, const Registry& registry,
                                const GameEvaluation& wanted) {
  const auto games = make_contest_games(wanted.factory, wanted.request, wanted.options.episodes);
  TrainOptions run = options_of_run(arguments.source, registry);
  if (!arguments.opponent.empty())
    run.evaluation = EvaluationSchedule{.opponent = PlayerChoice{.fixed = arguments.opponent}};
  Contest contest = evaluation_contest(games->game(), wanted.policies, run);
  return play_games(contest, *games, wanted.options, wanted.control).value_or(PlayedEpisodes());
}

void match_job(const Arguments& arguments, const Registry& registry) {
  const MatchSide first(arguments.source, arguments.evaluation.temperature, registry);
  const MatchSide second(arguments.opponent, arguments.opponent_temperature, registry);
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
