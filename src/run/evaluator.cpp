#include "run/evaluator.hpp"

namespace tandem::detail {
namespace {

/// What policies are compared by. One that had no sound episode loses to any that had.
double merit_of(const PlayedEpisodes& played) {
  return played.sound > 0 ? played.result.mean_return : std::numeric_limits<double>::lowest();
}

}  // namespace

Evaluator::Evaluator(AgentCore& agent, const TrainOptions& options, EnvironmentPool& environments,
                     const ExperienceSource& source, BadEpisodeCount& bad_episodes)
    : agent_(agent),
      source_(source),
      bad_episodes_(bad_episodes),
      schedule_(options.evaluation),
      interval_(evaluation_interval(options)),
      run_steps_(options.steps) {
  if (!schedule_) return;
  // Weights that are worth something compete before an update can spoil them.
  if (agent.trained() && options.resume.empty()) steps_ = owed;
  // The user's lone instance is borrowed between its episodes, and whatever the user gave is free
  // once the run has ended.
  EnvironmentBatch* given = environments.given();
  borrows_ = given != nullptr && given == source.first_batch() &&
             (interval_ == 0 || source.has_lone_environment());
  const bool spare = given != nullptr && source.first_batch() == nullptr;
  environment_ =
      borrows_ || spare
          ? given
          : &environments.make(
                1, "periodic evaluation beside a batch, a sampler thread or other ranks");
}

EvaluateOptions Evaluator::options_for(std::int64_t episodes) const {
  return {.episodes = episodes,
          .seed = static_cast<std::int64_t>(agent_.spec().seed),
          .episode_limit = schedule_.value_or(EvaluationSchedule()).episode_limit,
          .max_bad_episodes = bad_episodes_.most};
}

/// A limit that the user has set holds as it is. Under the default one, a single episode may take
/// as long as the run. If it does, the episodes from then on are fewer and shorter. The final score
/// is what users report, so it tries whole episodes again, and for longer.
std::optional<PlayedEpisodes> Evaluator::play(const Policy& policy, EvaluateOptions options,
                                              EvaluationControl control) {
  constexpr std::string_view remedy =
      "give the environment a time limit, such as Gymnasium's max_episode_steps";
  const std::int64_t given = options.episode_limit;
  if (given != EvaluationSchedule().episode_limit) {
    auto played = play_episodes(policy, *environment_, options, control);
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
    auto played = play_episodes(policy, *environment_, options, control);
    if (!played || played->unfinished == 0) return played;
    endless_ = stale_ = true;
  }
  options.episode_limit = std::clamp<std::int64_t>(run_steps_ / 100, 1000, given);
  control.most_unfinished = selects ? 3 : 20;
  agent_.log().warn_once("episode_limit",
                         "an evaluation episode did not end, so episodes are now cut off after ",
                         options.episode_limit, " steps, and fewer are played; ", remedy,
                         ", or set evaluation.episode_limit");
  return play_episodes(policy, *environment_, options, control);
}

bool Evaluator::refresh_best(const EvaluationControl& control) {
  if (!stale_ || !best_ || interval_ == 0) return true;
  // These episodes have been counted once already.
  EvaluateOptions options = options_for(schedule_->episodes);
  options.max_bad_episodes = std::max(options.max_bad_episodes, options.episodes);
  EvaluationControl selection = control;
  selection.use = SeedUse::selection;
  const std::optional<PlayedEpisodes> played = play(*best_, options, selection);
  if (!played) return false;
  stale_ = false;
  if (std::exchange(best_return_, merit_of(*played)) == best_return_) return true;
  steps_ = owed;
  agent_.log().write(LogLevel::info, "the best policy so far now scores ",
                     static_cast<float>(played->result.mean_return));
  return true;
}

std::optional<Evaluator::Outcome> Evaluator::compete(const Policy& policy, std::int64_t steps,
                                                     const EvaluationControl& control) {
  EvaluationControl selection = control;
  selection.use = SeedUse::selection;
  selection.earlier_bad_episodes = bad_episodes_.count;
  if (!refresh_best(control)) return std::nullopt;
  std::optional<PlayedEpisodes> played = play(policy, options_for(schedule_->episodes), selection);
  // That may have been the first endless episode, which changes the limits.
  if (!played || !refresh_best(control)) return std::nullopt;
  bad_episodes_.add(played->bad, agent_.log());

  steps_ = steps;
  stale_ = false;
  latest_return_ = played->result.mean_return;
  const bool best = !best_ || merit_of(*played) >= best_return_;
  if (best) {
    best_ = policy;
    best_return_ = merit_of(*played);
  }
  agent_.log().write(LogLevel::info, "mean return ", static_cast<float>(*latest_return_),
                     " in the evaluation after ", steps, " steps");
  return Outcome{std::move(played->result), best};
}

std::optional<Evaluation> Evaluator::score(const Policy& policy, const EvaluationControl& control) {
  if (!schedule_ || schedule_->final_episodes == 0) return std::nullopt;
  EvaluationControl scoring = control;
  scoring.earlier_bad_episodes = bad_episodes_.count;
  std::optional<PlayedEpisodes> played =
      play(policy, options_for(schedule_->final_episodes), scoring);
  if (!played) return std::nullopt;
  bad_episodes_.add(played->bad, agent_.log());
  return std::move(played->result);
}

void Evaluator::persist(Archive& archive) {
  archive.add("steps", steps_, owed, Archive::greatest_count);
  archive.add("endless", endless_);
  archive.add("latest_return", latest_return_);
  if (!latest_return_) return;
  archive.add("best_return", best_return_);
  ActingNetwork scratch = make_acting_network(agent_.spec());
  if (archive.loading()) {
    archive.add("best_policy", scratch);
    best_ = scratch.policy();
    stale_ = true;
    return;
  }
  scratch.adopt(*best_);
  // The parameters are handles, so their numbers outlive the network.
  archive.timed(Archive::Timing::postponed, [&] { archive.add("best_policy", scratch); });
}

}  // namespace tandem::detail
