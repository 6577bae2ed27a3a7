#include "rollout/experience_source.hpp"

#include <algorithm>
#include <numeric>

namespace tandem::detail {

void ExperienceSource::persist(Archive& archive, const Learners& learners) {
  AgentCore& agent = learners.first();
  const std::vector<Index> own = layout();
  std::vector<Index> saved = own;
  archive.sequence("layout", saved);
  if (archive.loading() && (saved != own || saved.empty())) {
    archive.skip("workers");
    for (const auto& learner : learners) learner.core->end(Streams::of_train);
    if (saved == own) return;
    agent.log().write(
        LogLevel::warning,
        "the checkpoint has another number of environments, threads or ranks, or other players, so "
        "its open episodes end as truncated");
    return;
  }
  StateLosses losses;
  archive.group("workers", [&] { persist_workers(archive, losses); });
  if (!losses.failure.empty()) {
    agent.log().warn_once(archive.loading() ? "load_state" : "save_state", "the environment's ",
                          losses.failure, ". The agent is kept, and ",
                          archive.loading() ? "the" : "on a resume the",
                          " open episodes of such copies end as truncated");
  } else if (losses.cut > 0) {
    agent.log().write(LogLevel::warning,
                      "the environment has no save_state() and load_state(), or could not save, so "
                      "its open episodes (",
                      losses.cut, ") end as truncated");
  }
}

Index ExperienceSource::environments() const {
  const std::vector<Index> sizes = layout();
  return sizes.empty() ? 0 : std::accumulate(sizes.begin() + 1, sizes.end(), Index{0});
}

Index sampler_count(const UpdateSchedule& schedule, const EnvironmentPool& environments,
                    const RolloutOptions& options) {
  const Index count = options.samplers.value_or(schedule.asynchronous ? options.threads - 1 : 0);
  if (count > 0 && schedule.on_policy) {
    refuse(
        "this algorithm learns only from its current weights, so it cannot have samplers; "
        "leave them out, and its threads still step the environments");
  }
  return std::min(count, environments.given(options.environments) != nullptr
                             ? 1
                             : options.environments.value_or(count));
}

std::unique_ptr<ExperienceSource> make_local_source(AgentCore& agent, EnvironmentPool& environments,
                                                    ThreadPool& threads, Index samplers,
                                                    const RolloutOptions& options) {
  const std::vector<EnvironmentBatch*> batches =
      environments.split(options.environments, samplers > 0 ? samplers : options.threads);
  const StepperOptions stepping = stepper_options(agent, options);
  if (options.teacher != nullptr)
    return taught_source(agent, environments.join(batches, threads), stepping, options);
  if (samplers > 0) return asynchronous_source(agent, batches, stepping);
  if (batches.size() > 1 && agent.schedule().fixed_rounds())
    return lockstep_source(agent, batches, stepping, threads, options.interrupt);
  return inline_source(agent, environments.join(batches, threads), stepping);
}

StepperOptions stepper_options(AgentCore& agent, const RolloutOptions& options) {
  return {.seed = derive_seed(agent.spec().seed, SeedUse::training, agent.steps()),
          .record_steps = options.record_steps,
          .max_bad_episodes = options.max_bad_episodes,
          .curriculum = options.curriculum};
}

Index trajectory_batch_steps(const UpdateSchedule& schedule, Index samplers) {
  return std::clamp<Index>(schedule.round_steps / samplers, 1, 256);
}

Index chunk_steps(std::int64_t wanted, Index environments) {
  // Long enough to pay for synchronising, and short enough for the trainer to report on time.
  constexpr Index longest = 64;
  return std::clamp<Index>((wanted - 1) / environments + 1, 1, longest);
}

}  // namespace tandem::detail
