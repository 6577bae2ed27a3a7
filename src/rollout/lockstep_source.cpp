#include "rollout/experience_source.hpp"
#include "rollout/rollout_worker.hpp"

namespace tandem::detail {
namespace {

class LockstepSource final : public ExperienceSource {
 public:
  LockstepSource(AgentCore& agent, const std::vector<EnvironmentBatch*>& batches,
                 const StepperOptions& options, ThreadPool& threads)
      : agent_(agent),
        threads_(threads),
        workers_(make_workers<LocalWorker>(agent, batches, options)) {
    for (const EnvironmentBatch* batch : batches) environments_ += batch->size();
  }

  EventBuffer& advance(std::int64_t wanted) override {
    const Index steps = chunk_steps(agent_, wanted, environments_);
    const auto collect_chunk = [&](Index index) {
      LocalWorker& worker = *workers_[index];
      worker.refresh();
      // Schedules then depend only on the run's steps, which a checkpoint has.
      worker.sampler.catch_up(agent_.steps());
      for (Index step = 0; step < steps; ++step) worker.step();
      worker.sampler.flush();
    };
    threads_.run(std::ssize(workers_), Task(&collect_chunk), std::ssize(workers_));
    // In the workers' order, so that the result does not depend on which finished first.
    for (const auto& worker : workers_) {
      TrajectoryBatch& trajectories = worker->sampler.trajectories();
      agent_.accept(trajectories.experience);
      trajectories.experience.clear();
      events_.take(trajectories.events);
    }
    return events_;
  }

  void abandon() override {
    for (const auto& worker : workers_) worker->abandon();
  }

  const EnvironmentBatch* first_batch() const override {
    return &workers_.front()->stepper.batch();
  }

 private:
  std::vector<Index> layout() const override { return layout_of(0, workers_); }
  Index persist_workers(Archive& archive) override {
    Index cut = 0;
    for (const auto& worker : workers_) cut += worker->persist(archive);
    return cut;
  }

  AgentCore& agent_;
  ThreadPool& threads_;
  std::vector<std::unique_ptr<LocalWorker>> workers_;
  Index environments_ = 0;
  EventBuffer events_;
};

}  // namespace

std::unique_ptr<ExperienceSource> lockstep_source(AgentCore& agent,
                                                  const std::vector<EnvironmentBatch*>& batches,
                                                  const StepperOptions& options,
                                                  ThreadPool& threads) {
  return std::make_unique<LockstepSource>(agent, batches, options, threads);
}

}  // namespace tandem::detail
