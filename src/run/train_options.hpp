#pragma once

// What the parts of a run read from its `TrainOptions`.

#include "rollout/experience_source.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// The steps between periodic evaluations; 0 without any.
std::int64_t evaluation_interval(const TrainOptions& options);
RolloutOptions rollout_options(const TrainOptions& options, CurriculumState& curriculum);

/// What a run came to have, over all threads and ranks.
struct RunShape {
  Index environments = 1;
  /// The threads or ranks that act ahead of the learner.
  Index samplers = 0;
};
/// Warns of each option that cannot take effect as it is written.
void warn_of_idle_options(AgentCore& agent, const TrainOptions& options, const RunShape& shape);

/// Refuses a run whose agent cannot get its steps from that environment, a file or a teacher.
void require_fitting_source(const Learners& learners, const EnvironmentSource& source,
                            const TrainOptions& options);
/// Refuses options that are out of range, and an agent, unless null, whose learner is taken.
void require_ready(AgentCore* agent, const TrainOptions& options);

}  // namespace tandem::detail
