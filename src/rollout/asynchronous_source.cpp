#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "platform/system.hpp"
#include "rollout/bounded_queue.hpp"
#include "rollout/experience_source.hpp"
#include "rollout/rollout_worker.hpp"

namespace tandem::detail {
namespace {

class AsynchronousSource final : public ExperienceSource {
 public:
  // The queue holds one round, which keeps the policy lag at a few however many samplers there are.
  AsynchronousSource(AgentCore& agent, const std::vector<EnvironmentBatch*>& batches,
                     const StepperOptions& options)
      : agent_(agent),
        batch_steps_(trajectory_batch_steps(agent.schedule(), std::ssize(batches))),
        queue_(std::max<Index>(std::ssize(batches),
                               std::min<Index>(agent.schedule().round_steps / batch_steps_, 1024))),
        workers_(make_workers<Worker>(agent, batches, options)) {
    require_threads("a sampler");
  }

  ~AsynchronousSource() override {
    stopping_ = true;
    queue_.close();
    for (std::thread& thread : threads_) thread.join();
  }

  EventBuffer& advance(std::int64_t /*wanted*/) override {
    // Not in the constructor, so that a checkpoint can be loaded first.
    while (threads_.size() < workers_.size())
      threads_.emplace_back([this, worker = workers_[threads_.size()].get()] { sample(*worker); });
    queue_.pop(received_);
    agent_.accept(received_.experience);
    return received_.events;
  }

  // A sampler that throws ends its own episodes, and the other samplers' episodes are sound.
  void abandon() override {}

  const EnvironmentBatch* first_batch() const override {
    return &workers_.front()->stepper.batch();
  }

 private:
  struct Worker : LocalWorker {
    using LocalWorker::LocalWorker;
    /// Held during each step.
    std::timed_mutex busy;
  };

  std::vector<Index> layout() const override { return layout_of(std::ssize(workers_), workers_); }

  /// A sampler that is stalled in a step is left out, and starts afresh on a resume.
  void persist_workers(Archive& archive, StateLosses& losses) override {
    const std::scoped_lock closed(gate_);
    const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(2);
    for (const auto& worker : workers_) {
      const std::unique_lock between_steps(worker->busy, deadline);
      if (!archive.flag("present", between_steps.owns_lock())) continue;
      worker->persist(archive, losses);
      if (archive.loading()) worker->sampler.collector().mark_gaps();
    }
  }

  /// The body of a sampler thread.
  void sample(Worker& worker) {
    TrajectoryBatch& trajectories = worker.sampler.trajectories();
    while (!stopping_ && step(worker)) {
      if (trajectories.experience.steps() < batch_steps_) continue;
      if (!queue_.push(trajectories)) return;
      trajectories.experience.clear();
    }
  }

  bool step(Worker& worker) {
    std::unique_lock passing(gate_);
    const std::scoped_lock busy(worker.busy);
    passing.unlock();
    try {
      worker.refresh();
      worker.step();
      return true;
    } catch (...) {
      worker.abandon();
      queue_.close(std::current_exception());
      return false;
    }
  }

  AgentCore& agent_;
  Index batch_steps_;
  BoundedQueue<TrajectoryBatch> queue_;
  TrajectoryBatch received_;
  std::atomic<bool> stopping_ = false;
  // Samplers pass through it before each step, so a checkpoint that holds it stops them all.
  std::mutex gate_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<ExperienceSource> asynchronous_source(AgentCore& agent,
                                                      const std::vector<EnvironmentBatch*>& batches,
                                                      const StepperOptions& options) {
  return std::make_unique<AsynchronousSource>(agent, batches, options);
}

}  // namespace tandem::detail
