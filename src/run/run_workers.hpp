#pragma once

#include <memory>
#include <optional>

#include "env/process/pipe_channel.hpp"
#include "run/distributed_run.hpp"
#include "run/games/game_run.hpp"
#include "run/run_clock.hpp"
#include "run/thread_tuner.hpp"
#include "run/train_options.hpp"

namespace tandem::detail {

/// Owns a run's environments, its threads, and the source of experience that steps them.
class RunWorkers {
 public:
  RunWorkers(const Learners& learners, const EnvironmentSource& source,
             const TrainOptions& options);

  /// Makes the environments and the threads. A resumed agent has to be loaded first.
  void start(CurriculumState& curriculum);
  /// Ends the open episodes and stops stepping. The environments stay, for evaluation.
  void stop();

  EnvironmentPool& environments() { return environments_; }
  const ExperienceSource& source() const { return *source_; }
  /// Null unless the environment is a game.
  GameRun* game() { return game_ ? &*game_ : nullptr; }
  const RunShape& shape() const { return shape_; }

  /// The flag that pauses the run, be it this process's or its group's. It may be null.
  const std::atomic<bool>* interrupt() const;
  bool interrupted() const {
    const std::atomic<bool>* flag = interrupt();
    return flag != nullptr && *flag;
  }

  /// Hands the learners more steps. Returns null if a signal has ended the environments.
  EventBuffer* collect(std::int64_t wanted);
  /// Ends the open episodes if `collect` threw, since that leaves the environments in mid-step.
  void recover();
  /// Runs work that steps environments. A job scheduler signals every process, so an environment's
  /// own may end as the run is told to pause. That is a pause too, and the work is left undone.
  template <class Work>
  void in_environments(const Work& work) {
    try {
      work();
    } catch (const EnvironmentEnded& error) {
      if (!is_part_of_pause(error)) throw;
    }
  }
  /// Does the agent's learning that is due, on the threads if that is faster. Returns the number of
  /// minibatches.
  std::int64_t update(AgentCore& agent, const RunClock& clock);

  void persist(Archive& archive);

 private:
  /// Whether the environment ended because the run is pausing. If so, it logs that.
  bool is_part_of_pause(const EnvironmentEnded& error);

  const Learners& learners_;
  AgentCore& core_;  // The first.
  const BatchFactory& factory_;
  const TrainOptions& options_;
  ProcessGroup* group_;
  EnvironmentPool environments_;
  std::optional<ThreadPool> threads_;  // Those that are not samplers.
  std::optional<GameRun> game_;
  // Declared after the environments and the pool, so that its threads stop before those go.
  std::unique_ptr<ExperienceSource> source_;
  RunShape shape_;
  ThreadTuner tuner_;
  bool collecting_ = false;
};

}  // namespace tandem::detail
