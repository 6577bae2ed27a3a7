#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "agent/agent_core.hpp"
#include "platform/thread_pool.hpp"
#include "rollout/stepper.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// Where the trainer's experience comes from: its own thread, samplers, or other ranks. Destroying
/// a feed stops and joins whatever it started.
class ExperienceSource {
 public:
  virtual ~ExperienceSource() = default;

  /// Hands the agent some more steps, waiting for them if need be. The run has `wanted` to go. The
  /// caller empties the events.
  virtual EventBuffer& advance(std::int64_t wanted) = 0;
  /// The agent has learned, so its weights may be sent on.
  virtual void publish() {}
  /// Whether its one environment is free to be borrowed.
  virtual bool between_episodes() const { return false; }
  /// Ends every open episode, as after a failure. It can then be saved, but not advanced.
  virtual void abandon() = 0;
  /// Loads only before the first `advance`. Returns how many episodes that had to cut short.
  virtual Index persist(Archive& /*archive*/) { return 0; }
  /// What may stop a round of learning half-way, given the run's `own` flag.
  virtual const std::atomic<bool>* learning_interrupt(const std::atomic<bool>* own) const {
    return own;
  }
};

/// For a run that starts now.
StepperOptions stepper_options(AgentCore& agent, const TrainOptions& options);
/// The steps in a sampler's parcel, so that one from each makes a round. A long round comes in
/// small parcels, so that the trainer can still report and stop on time.
Index trajectory_batch_steps(const UpdateSchedule& cadence, Index samplers);
/// How many times environments that wait for the learner step before they next meet.
Index stretch_of(const AgentCore& agent, std::int64_t wanted, Index environments);

/// Steps the batch on the trainer's thread.
std::unique_ptr<ExperienceSource> inline_source(AgentCore& agent, EnvironmentBatch& batch,
                                                const StepperOptions& options);
/// Gives each batch a thread with its own copy of the acting network, behind a bounded queue.
std::unique_ptr<ExperienceSource> asynchronous_source(AgentCore& agent,
                                                      const std::vector<EnvironmentBatch*>& batches,
                                                      StepperOptions options);
/// For rounds of a fixed length. Each batch has its own copy of the acting network, and the team
/// plays them all for a stretch of steps at a time.
std::unique_ptr<ExperienceSource> lockstep_source(AgentCore& agent,
                                                  const std::vector<EnvironmentBatch*>& batches,
                                                  const StepperOptions& options, ThreadPool& team);

/// Several batches as one, which the team steps.
std::unique_ptr<EnvironmentBatch> parallel_batch(const std::vector<EnvironmentBatch*>& batches,
                                                 ThreadPool& team);

}  // namespace tandem::detail
