#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "agent/learners.hpp"
#include "platform/thread_pool.hpp"
#include "rollout/environment_pool.hpp"
#include "rollout/stepper.hpp"
#include "tandem/rollout/teacher.hpp"

namespace tandem::detail {

/// Where the trainer's experience comes from: its own thread, worker threads, or other ranks.
/// Destroying a source stops and joins whatever it started.
class ExperienceSource {
 public:
  virtual ~ExperienceSource() = default;

  /// Hands the agent some more steps, and waits for them if need be. The run has `wanted` steps to
  /// go. The caller empties the returned buffer.
  virtual EventBuffer& advance(std::int64_t wanted) = 0;
  /// Ends every open episode, as a run ends or fails. The source can then be saved, but not
  /// advanced.
  virtual void abandon() = 0;

  /// How many environments it steps in this process.
  virtual Index environments() const;
  /// The first batch of environments that this process steps, or null if it steps none.
  virtual const EnvironmentBatch* first_batch() const = 0;
  /// Whether it steps just one environment, on the trainer's thread. Evaluation can borrow such a
  /// one.
  virtual bool has_lone_environment() const { return false; }
  /// Whether that one environment is between two episodes.
  virtual bool between_episodes() const { return false; }

  /// The flag that may stop a round of learning half-way, given the run's `own`.
  virtual const std::atomic<bool>* learning_interrupt(const std::atomic<bool>* own) const {
    return own;
  }

  /// Saves the open episodes, or loads them before the first `advance`. If the checkpoint has
  /// another layout of environments and threads, its episodes end and new ones start.
  void persist(Archive& archive, const Learners& learners);

 private:
  /// The number of sampler threads, then the size of each batch. Empty with ranks, whose episodes
  /// are not saved.
  virtual std::vector<Index> layout() const { return {}; }
  virtual void persist_workers(Archive& /*archive*/, StateLosses& /*losses*/) {}
};

/// The options of `train` that say how environments are stepped.
struct RolloutOptions {
  std::optional<Index> environments{};
  Index threads = 1;
  std::optional<Index> samplers{};
  /// Whether the event buffers get a copy of each step, for `on_step`.
  bool record_steps = false;
  std::int64_t max_bad_episodes = 0;
  /// Unless null: once it is set, no environment starts a further step.
  const std::atomic<bool>* interrupt = nullptr;
  /// Null if the environments' parameters never change.
  CurriculumState* curriculum = nullptr;
  /// Unless null it labels every step, and plays some of the first `guided_steps`.
  const Teacher* teacher = nullptr;
  std::int64_t guided_steps = 0;
};

/// How many of the threads act ahead of the learner. No more than there are batches to step.
Index sampler_count(const UpdateSchedule& schedule, const EnvironmentPool& environments,
                    const RolloutOptions& options);
/// Picks the source for a run in one process. `threads` are those that are not `samplers`.
std::unique_ptr<ExperienceSource> make_local_source(AgentCore& agent, EnvironmentPool& environments,
                                                    ThreadPool& threads, Index samplers,
                                                    const RolloutOptions& options);

/// Steps the batch on the trainer's thread, and acts with the agent itself.
std::unique_ptr<ExperienceSource> inline_source(AgentCore& agent, EnvironmentBatch& batch,
                                                const StepperOptions& options);
/// The same, with the teacher of `rollout`.
std::unique_ptr<ExperienceSource> taught_source(AgentCore& agent, EnvironmentBatch& batch,
                                                const StepperOptions& options,
                                                const RolloutOptions& rollout);
/// For an agent that learns from a file alone. Each of its steps is one round of updates.
std::unique_ptr<ExperienceSource> offline_source(AgentCore& agent);
/// For rollouts of a fixed length. Each batch gets a `RolloutWorker`, and the thread pool runs them
/// all for a chunk of steps at a time.
std::unique_ptr<ExperienceSource> lockstep_source(AgentCore& agent,
                                                  const std::vector<EnvironmentBatch*>& batches,
                                                  const StepperOptions& options,
                                                  ThreadPool& threads,
                                                  const std::atomic<bool>* interrupt);
/// Each batch gets a `RolloutWorker` on a sampler thread of its own, behind a bounded queue.
std::unique_ptr<ExperienceSource> asynchronous_source(AgentCore& agent,
                                                      const std::vector<EnvironmentBatch*>& batches,
                                                      const StepperOptions& options);

/// For a run that starts now.
StepperOptions stepper_options(AgentCore& agent, const RolloutOptions& options);
/// The steps in a sampler's trajectory batch, so that one from each sampler makes a round. A long
/// round comes in small batches, so that the trainer can still report and stop on time.
Index trajectory_batch_steps(const UpdateSchedule& schedule, Index samplers);
/// How many times workers step their `environments` before the next synchronisation point, when
/// `wanted` more steps are needed.
Index chunk_steps(std::int64_t wanted, Index environments);

}  // namespace tandem::detail
