#include "run/evaluation/evaluator.hpp"

#include <cmath>

#include "agent/checkpoint.hpp"
#include "core/attempt.hpp"
#include "env/kwargs.hpp"
#include "policy/sampling.hpp"

namespace tandem::detail {

Evaluator::Evaluator(const Learners& learners, const TrainOptions& options,
                     EnvironmentPool& environments, const ExperienceSource& source, GameRun* game,
                     BadEpisodeCount& bad_episodes)
    : learners_(learners),
      agent_(learners.first()),
      source_(source),
      game_(game),
      bad_episodes_(bad_episodes),
      schedule_(options.evaluation),
      interval_(evaluation_interval(options)),
      run_steps_(options.steps) {
  if (!schedule_) return;
  const EvaluationParameters own(options.curriculum, schedule_->kwargs);
  curriculum_ = own.curriculum;
  for (const auto& [name, agent] : learners) {
    if (schedule_->temperature > 0) require_sampling(data_of(agent->policy()));
    // Weights that are worth something compete before an update can spoil them.
    if (agent->trained() && options.resume.empty()) steps_ = owed;
  }
  if (game != nullptr) return;
  // The user's lone instance is borrowed between its episodes, and whatever the user gave is free
  // once the run has ended.
  EnvironmentBatch* given = has_kwargs(own.kwargs) ? nullptr : environments.given();
  borrows_ = given != nullptr && given == source.first_batch() &&
             (interval_ == 0 || source.has_lone_environment());
  const bool spare = given != nullptr && source.first_batch() == nullptr;
  environment_ = borrows_ || spare ? given : &environments.make_for_evaluation(own.kwargs);
}

/// A policy that had no sound episode loses to any that had.
Evaluator::Merit Evaluator::merit_of(const PlayedEpisodes& played) const {
  constexpr double lowest = std::numeric_limits<double>::lowest();
  if (played.sound.empty() || !schedule_) return {lowest, lowest};
  if (selection() != GameRun::Selection::evaluation) return {game_->rating(), 0};
  const bool less_is_better = schedule_->best_by.starts_with('-');
  const std::string_view name =
      plain_name(std::string_view(schedule_->best_by).substr(less_is_better ? 1 : 0));
  const Evaluation& result = played.result;
  const std::optional<double> number =
      number_named(name, played.info, result.mean_return, result.mean_length);
  if (!number)
    refuse("no episode of the evaluation reported what evaluation.best_by names: ",
           unknown_number(name, played.info));
  const double sign = less_is_better ? -1 : 1;
  // As with the return, a bad episode counts as the worst sound one.
  double worst = sign * *number;
  for (const Metrics& episode : played.sound)
    worst = std::fmin(worst, sign * episode.find(name).value_or(*number));
  const double bad_share =
      1 - static_cast<double>(played.sound.size()) / static_cast<double>(result.returns.size());
  return {bad_share > 0 ? std::lerp(sign * *number, worst, bad_share) : sign * *number,
          result.mean_return};
}

EvaluateOptions Evaluator::options_for(std::int64_t episodes) const {
  return {.episodes = episodes,
          .seed = static_cast<std::int64_t>(agent_.spec().seed),
          .episode_limit = schedule_.value_or(EvaluationSchedule()).episode_limit,
          .max_bad_episodes = bad_episodes_.most,
          .temperature = schedule_ ? schedule_->temperature : 0,
          .curriculum = curriculum_};
}

std::optional<PlayedEpisodes> Evaluator::play_once(const Policies& policies,
                                                   const EvaluateOptions& options,
                                                   const EvaluationControl& control) {
  return game_ != nullptr ? game_->play(policies, options, control)
                          : play_episodes(policies.front(), *environment_, options, control);
}

/// A limit that the user has set holds as it is. Under the default one, a single episode may take
/// as long as the run. If it does, the episodes from then on are fewer and shorter. The final score
/// is what users report, so it tries whole episodes again, and for longer.
std::optional<PlayedEpisodes> Evaluator::play(const Policies& policies, EvaluateOptions options,
                                              EvaluationControl control) {
  constexpr std::string_view remedy =
      "give the environment a time limit, such as Gymnasium's max_episode_steps";
  const std::int64_t given = options.episode_limit;
  if (given != EvaluationSchedule().episode_limit) {
    auto played = play_once(policies, options, control);
    if (played && played->unfinished > 0)
      agent_.log().warn_once("episode_limit",
                             "an evaluation episode did not end within evaluation.episode_limit; ",
                             remedy);
    return played;
  }
  const bool selects = control.use == SeedUse::selection;
  if (!endless_ || !selects) {
    options.episode_limit =
        std::clamp<std::int64_t>(std::min(run_steps_, given) * (selects ? 1 : 5), 10'000, given);
    control.most_unfinished = 1;
    auto played = play_once(policies, options, control);
    if (!played || played->unfinished == 0) return played;
    endless_ = stale_ = true;
  }
  options.episode_limit = std::clamp<std::int64_t>(run_steps_ / 100, 1000, given);
  control.most_unfinished = selects ? 3 : 20;
  agent_.log().warn_once("episode_limit",
                         "an evaluation episode did not end, so episodes are now cut off after ",
                         options.episode_limit, " steps, and fewer are played; ", remedy,
                         ", or set evaluation.episode_limit");
  return play_once(policies, options, control);
}

bool Evaluator::refresh_best(const EvaluationControl& control) {
  if (!stale_ || best_.empty() || interval_ == 0 || selection() != GameRun::Selection::evaluation)
    return true;
  // These episodes have been counted once already.
  EvaluateOptions options = options_for(schedule_->episodes);
  options.max_bad_episodes = std::max(options.max_bad_episodes, options.episodes);
  EvaluationControl selecting = control;
  selecting.use = SeedUse::selection;
  const std::optional<PlayedEpisodes> played = play(best_, options, selecting);
  if (!played) return false;
  stale_ = false;
  if (std::exchange(best_merit_, merit_of(*played)) == best_merit_) return true;
  steps_ = owed;
  agent_.log().write(LogLevel::info, "the best policy so far now scores ",
                     static_cast<float>(played->result.mean_return));
  return true;
}

std::optional<Evaluator::Outcome> Evaluator::compete(const Policies& policies, std::int64_t steps,
                                                     const EvaluationControl& control) {
  EvaluationControl selecting = control;
  selecting.use = SeedUse::selection;
  selecting.earlier_bad_episodes = bad_episodes_.count;
  if (!refresh_best(control)) return std::nullopt;
  std::optional<PlayedEpisodes> played =
      play(policies, options_for(schedule_->episodes), selecting);
  // That may have been the first endless episode, which changes the limits.
  if (!played || !refresh_best(control)) return std::nullopt;
  bad_episodes_.add(played->bad, agent_.log());

  const Merit merit = merit_of(*played);
  steps_ = steps;
  stale_ = false;
  latest_return_ = played->result.mean_return;
  const bool best =
      best_.empty() || merit >= best_merit_ || selection() == GameRun::Selection::latest;
  if (best) {
    best_ = policies;
    best_merit_ = merit;
  }
  agent_.log().write(LogLevel::info, "mean return ", static_cast<float>(*latest_return_),
                     " in the evaluation after ", steps, " steps");
  return Outcome{std::move(played->result), std::move(played->info), best};
}

std::optional<PlayedEpisodes> Evaluator::score(const Policies& policies,
                                               const EvaluationControl& control) {
  if (!schedule_ || schedule_->final_episodes == 0) return std::nullopt;
  EvaluationControl scoring = control;
  scoring.earlier_bad_episodes = bad_episodes_.count;
  std::optional<PlayedEpisodes> played =
      play(policies, options_for(schedule_->final_episodes), scoring);
  if (!played) return std::nullopt;
  bad_episodes_.add(played->bad, agent_.log());
  return played;
}

void Evaluator::compare_with_sampling(const Policies& policies, const Evaluation& score,
                                      double training_return, const EvaluationControl& control) {
  const PolicyKind kind = agent_.spec().policy.kind;
  const auto far_above = [&](double other, double standard_error) {
    const double size = std::max(std::abs(other), std::abs(score.mean_return));
    return other - score.mean_return > std::max(size / 4, 3 * standard_error);
  };
  const auto error_of = [](const Evaluation& one) {
    return one.std_return / std::sqrt(static_cast<double>(one.returns.size()));
  };
  if ((kind != PolicyKind::stochastic && kind != PolicyKind::squashed_gaussian) || !schedule_ ||
      schedule_->temperature > 0 || !far_above(training_return, error_of(score)))
    return;
  EvaluateOptions options = options_for(std::min<std::int64_t>(schedule_->final_episodes, 30));
  options.temperature = 1;
  const auto sampled = attempt([&] { return play(policies, options, control).value().result; });
  if (!sampled || !far_above(sampled->mean_return, std::hypot(error_of(score), error_of(*sampled))))
    return;
  agent_.log().write(LogLevel::warning, "the policy scores ", static_cast<float>(score.mean_return),
                     " with its deterministic actions, but ",
                     static_cast<float>(sampled->mean_return),
                     " when it samples them. Run it with a temperature of 1, as in eval "
                     "--temperature 1, and train with evaluation.temperature 1");
}

void Evaluator::animate(const Policies& policies, const std::filesystem::path& path,
                        const EvaluationControl& control) {
  if (!schedule_ || !schedule_->animation) return;
  EvaluateOptions options = options_for(1);
  options.animation = path;
  const Result<bool> done = attempt([&] { return play(policies, options, control).has_value(); });
  if (!done) agent_.log().write(LogLevel::warning, "there is no animation: ", done.error());
}

void Evaluator::persist(Archive& archive) {
  archive.add("steps", steps_, owed, Archive::greatest_count);
  archive.add("endless", endless_);
  archive.add("latest_return", latest_return_);
  if (!latest_return_) return;
  archive.add("best_return", best_merit_.second);
  const bool of_version_1 = archive.lacks("best_number");
  if (!of_version_1) archive.add("best_number", best_merit_.first);
  persist_policies(archive, "best_policy", learners_, best_);
  stale_ = stale_ || archive.loading();
  if (!of_version_1) return;
  best_merit_.first = best_merit_.second;
  if (agent_.spec().policy.kind != PolicyKind::stochastic) return;
  // It did not keep the best policy's deviations. The latest are the nearest that there are.
  const std::span<const float> latest = agent_.driver().acting().log_deviations();
  best_.front() = rebuilt(best_.front(), best_.front().weights(), {latest.begin(), latest.end()});
}

}  // namespace tandem::detail
