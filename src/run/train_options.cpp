#include "tandem/run/train.hpp"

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

}  // namespace tandem
