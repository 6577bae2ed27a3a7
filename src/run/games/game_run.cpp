#include "run/games/game_run.hpp"

#include <set>

#include "env/kwargs.hpp"
#include "run/train_options.hpp"
#include "tandem/agent/detail/memory_estimate.hpp"

namespace tandem::detail {
namespace {

/// A batch for each thread.
std::vector<std::unique_ptr<GameBatch>> make_training_games(const Learners& learners,
                                                            const BatchFactory& factory,
                                                            const TrainOptions& options,
                                                            BatchRequest request) {
  const Index total = options.environments.value_or(options.threads);
  require_room(learners.first().spec().policy,
               {.copies = 0, .streams = static_cast<double>(total)});
  std::vector<std::unique_ptr<GameBatch>> batches(std::min(total, options.threads));
  const Index count = std::ssize(batches);
  request.drawing = false;
  for (Index i = 0; i < count; ++i, request.first += request.size) {
    request.size = (total + count - 1 - i) / count;
    batches[i] = make_games(factory, request);
  }
  return batches;
}

std::uint64_t hash_of_policies(const Lineup& lineup) {
  std::uint64_t hash = 0;
  for (Index i = 0; i < lineup.size(); ++i) {
    if (lineup[i].policy) hash = derive_seed(hash, lineup[i].policy->hash());
  }
  return hash;
}

}  // namespace

GameRun::GameRun(const Learners& learners, const BatchFactory& factory, const TrainOptions& options,
                 const BatchRequest& request)
    : learners_(learners),
      batches_(make_training_games(learners, factory, options, request)),
      lineup_(batches_.front()->game()) {
  std::vector<Index> own;
  for (const auto& [name, core] : learners)
    own.push_back(lineup_.add(Controller{.name = name, .learner = core, .scored = true}));
  home_ = lineup_.seat(own, options.players, options.share_policies);
  fixed_weights_ = hash_of_policies(lineup_);
  if (options.self_play)
    self_play_.emplace(*options.self_play, options.steps, learners, lineup_, home_);
  prepare_evaluation(factory, options, request);
}

void GameRun::prepare_evaluation(const BatchFactory& factory, const TrainOptions& options,
                                 BatchRequest request) {
  if (!options.evaluation) return;
  const EvaluationSchedule& schedule = *options.evaluation;
  request.evaluation = true;
  request.kwargs = EvaluationParameters(options.curriculum, schedule.kwargs).kwargs;
  evaluation_games_ =
      make_contest_games(factory, request, std::max(schedule.episodes, schedule.final_episodes));
  std::map<std::string, Policy> policies;
  for (const auto& [name, core] : learners_) policies.emplace(name, core->policy());
  contest_.emplace(evaluation_contest(evaluation_games_->game(), policies, options));
  if (!schedule.opponent && schedule.best_by == EvaluationSchedule().best_by &&
      lineup_.scored_teams(home_).size() > 1)
    selection_ = self_play_ ? Selection::rating : Selection::latest;
  if (selection_ == Selection::latest && evaluation_interval(options) > 0)
    learners_.first().log().warn_once(
        "selection",
        "the learners are in several teams, so their return picks no best policy, and the latest "
        "is "
        "kept. If they compete, set self_play or evaluation.opponent. If they cooperate, put them "
        "in one team, which for PettingZoo is env.teams");
}

std::unique_ptr<ExperienceSource> GameRun::source(const StepperOptions& options,
                                                  ThreadPool& threads) {
  TrainingGames games{{}, lineup_, home_, self_play_ ? &*self_play_ : nullptr};
  for (const auto& batch : batches_) games.batches.push_back(batch.get());
  return game_source(games, options, threads);
}

std::optional<PlayedEpisodes> GameRun::play(const std::vector<Policy>& policies,
                                            const EvaluateOptions& options,
                                            const EvaluationControl& control) {
  if (!contest_) return std::nullopt;
  for (Index i = 0; i < learners_.size(); ++i)
    contest_->lineup[i].policy = std::make_unique<FrozenPolicy>(policies[i]);
  return play_games(*contest_, *evaluation_games_, options, control);
}

void GameRun::log(Metrics& row) const {
  if (self_play_) self_play_->log(row);
}

// Self-play may be turned on or off as a run is resumed.
void GameRun::persist(Archive& archive) {
  std::uint64_t saved = fixed_weights_;
  archive.add("fixed_weights", saved);
  if (saved != fixed_weights_)
    learners_.first().log().write(
        LogLevel::warning, "the fixed players' policies are not those that the run had before");
  if (!self_play_) return archive.skip("self_play");
  if (!archive.lacks("self_play")) archive.add("self_play", *self_play_);
}

void require_fitting_options(const BatchFactory& factory, const TrainOptions& options) {
  const auto refuse_any = [](std::initializer_list<std::pair<const char*, bool>> uses,
                             const char* why) {
    for (const auto& [name, used] : uses) {
      if (used) refuse(name, why);
    }
  };
  if (!makes_games(factory)) {
    return refuse_any({{"self_play", options.self_play.has_value()},
                       {"'players'", !options.players.empty()},
                       {"share_policies", !options.share_policies},
                       {"evaluation.opponent", options.evaluation && options.evaluation->opponent}},
                      " needs a game of several players, and this environment is for one");
  }
  refuse_any({{"training on several ranks", options.ranks != nullptr && options.ranks->size() > 1},
              {"'samplers'", options.samplers > 0},
              {"on_step", static_cast<bool>(options.on_step)}},
             " does not work with a game of several players");
}

void require_fitting_learners(const BatchFactory& factory, const Learners& learners) {
  if (learners.size() == 1) return;
  if (!makes_games(factory))
    refuse("several agents need a game of several players, and this environment is for one");
  std::set<std::string> names;
  for (const auto& [name, core] : learners) {
    require_learner_name(name);
    if (!names.insert(lower_case(name)).second)
      refuse("two learners are named '", name, "' but for letter case, which their files may lose");
  }
}

}  // namespace tandem::detail
