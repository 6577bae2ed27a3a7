#include "run/evaluator.hpp"

namespace tandem::detail {

Evaluator::Evaluator(AgentCore& agent, const TrainOptions& options, EnvironmentPool& environments,
                     const ExperienceSource& source)
    : agent_(agent),
      source_(source),
      schedule_(options.evaluation),
      interval_(evaluation_interval(options)) {
  if (!schedule_) return;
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

std::optional<Evaluation> Evaluator::play(const Policy& policy, std::int64_t episodes, SeedUse use,
                                          const std::atomic<bool>* interrupt) {
  const auto seed = static_cast<std::int64_t>(agent_.spec().seed);
  return evaluate(policy, *environment_, {episodes, seed, schedule_->episode_limit}, use,
                  interrupt);
}

std::optional<Evaluator::Outcome> Evaluator::compete(const Policy& policy, std::int64_t steps,
                                                     const std::atomic<bool>* interrupt) {
  std::optional<Evaluation> result =
      play(policy, schedule_->episodes, SeedUse::selection, interrupt);
  if (!result) return std::nullopt;
  steps_ = steps;
  latest_return_ = result->mean_return;
  const bool best = !best_ || result->mean_return >= best_return_;
  if (best) {
    best_ = policy;
    best_return_ = result->mean_return;
  }
  if (result->cut_off > 0 && !std::exchange(warned_of_cut_off_, true))
    agent_.log().write(LogLevel::warning,
                       "an evaluation episode did not end within evaluation.episode_limit; "
                       "give the environment a time limit, such as Gymnasium's max_episode_steps");
  agent_.log().write(LogLevel::info, "mean return ", static_cast<float>(result->mean_return),
                     " in the evaluation after ", steps, " steps");
  return Outcome{*std::move(result), best};
}

std::optional<Evaluation> Evaluator::score(const Policy& policy,
                                           const std::atomic<bool>* interrupt) {
  if (!schedule_ || schedule_->final_episodes == 0) return std::nullopt;
  return play(policy, schedule_->final_episodes, SeedUse::score, interrupt);
}

void Evaluator::persist(Archive& archive) {
  archive.add("steps", steps_);
  archive.add("latest_return", latest_return_);
  if (!latest_return_) return;
  archive.add("best_return", best_return_);
  ActingNetwork scratch = make_acting_network(agent_.spec());
  if (!archive.loading()) scratch.adopt(*best_);
  archive.add("best_policy", scratch);
  if (archive.loading()) best_ = scratch.policy();
}

}  // namespace tandem::detail
