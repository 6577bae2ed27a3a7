#include "run/train_options.hpp"

namespace tandem {

void EvaluationSchedule::fields(Fields& table) {
  table.add("every", every,
            "Steps between the evaluations that pick the policy to keep; 0 keeps the last. Unset: "
            "a twentieth of the run.",
            Range::at_least(0));
  table.add("episodes", episodes,
            "Episodes in each of those, always from the same starting states.",
            Range::between(1, 1e7));
  table.add("final_episodes", final_episodes, "Fresh episodes that score the kept policy.",
            Range::between(0, 1e7));
  table.add("episode_limit", episode_limit, "The step at which an evaluation episode is cut off.",
            Range::at_least(1));
}

void CheckpointOptions::fields(Fields& table) {
  table.add("every", every, "Steps between two checkpoints.", Range::at_least(1));
  table.add("seconds", seconds,
            "The time between two, or longer if saving would take over a twentieth of it.",
            Range::at_least(0));
  table.add("replay", replay,
            "Turn it off for small files. A resumed run then refills its replay.");
}

void MetricsOptions::fields(Fields& table) {
  table.add("every", every,
            "Steps between two rows, besides those of evaluations. Unset: a 200th of the run, from "
            "100 to 10,000.",
            Range::between(1, 1e18));
}

void TrainOptions::fields(Fields& table) {
  table.add("steps", steps, "Environment steps, over all environments together.",
            Range::between(1, 1e18));
  table.add(
      "environments", environments,
      "Copies of the environment that step together. Unset: one for each thread that steps them.",
      Range::between(1, 1e6));
  table.add("threads", threads, "The most threads to use, the learner's included.",
            Range::between(1, 4096));
  table.add("samplers", samplers,
            "How many of the threads act ahead of the learner, which suits slow environments and "
            "is not repeatable. "
            "Unset: all but one for impala, and otherwise none.",
            Range::at_least(0));
  table.add("evaluation", evaluation, "Unset: no evaluation, and the last policy is kept.");
  table.add("checkpoint", checkpoint, "When the run is saved, besides at its start and its end.");
  table.add("metrics", metrics, "When a row of metrics is written.");
  if (samplers >= threads)
    table.refuse(detail::text("has ", *samplers, " samplers, which with the learner need ",
                              *samplers + 1, " threads, not ", threads));
}

namespace detail {

std::int64_t evaluation_interval(const TrainOptions& options) {
  constexpr std::int64_t usual_count = 20;
  if (!options.evaluation) return 0;
  return options.evaluation->every.value_or(std::max<std::int64_t>(1, options.steps / usual_count));
}

RolloutOptions rollout_options(const TrainOptions& options) {
  return {.environments = options.environments,
          .threads = options.threads,
          .samplers = options.samplers,
          .record_steps = static_cast<bool>(options.on_step)};
}

void require_ready(AgentCore* agent, const TrainOptions& options) {
  TrainOptions copy = validated(options);
  FieldVisitor().add("stop_after", copy.stop_after, {}, Range::at_least(0));
  if (options.on_evaluation && evaluation_interval(options) == 0)
    refuse(
        "on_evaluation would never be called; turn periodic evaluation on, as with "
        ".evaluation = tandem::EvaluationSchedule()");
  if (agent != nullptr) agent->lock_learner("train");
}

}  // namespace detail
}  // namespace tandem
