#include <algorithm>

#include "rollout/experience_source.hpp"
#include "rollout/rollout_worker.hpp"

namespace tandem::detail {
namespace {

/// The workers keep their segments until the rollout is full, and deliver them in their own order.
/// So the rollout is the same wherever the chunks end, and whichever worker finishes first.
class LockstepSource final : public ExperienceSource {
 public:
  LockstepSource(AgentCore& agent, const std::vector<EnvironmentBatch*>& batches,
                 const StepperOptions& options, ThreadPool& threads,
                 const std::atomic<bool>* interrupt)
      : agent_(agent),
        threads_(threads),
        interrupt_(interrupt),
        workers_(make_workers<Worker>(agent, batches, options)) {
    for (const EnvironmentBatch* batch : batches) environments_ += batch->size();
  }

  EventBuffer& advance(std::int64_t wanted) override {
    const Index missing = agent_.schedule().round_steps - agent_.driver().waiting_steps();
    const Index full = std::max<Index>(1, (missing - 1) / environments_ + 1);
    const Index target = std::min(full, least_taken() + chunk_steps(wanted, environments_));
    if (!collecting()) first_step_ = agent_.steps();
    const auto collect_chunk = [&](Index index) {
      Worker& worker = *workers_[index];
      worker.refresh();
      for (; worker.taken < target && (interrupt_ == nullptr || !*interrupt_); ++worker.taken) {
        // So a schedule does not depend on where the chunks end.
        worker.sampler.set_steps(first_step_ + worker.taken * environments_);
        worker.step();
      }
    };
    threads_.run(std::ssize(workers_), Task(&collect_chunk), std::ssize(workers_));
    count_steps(events_);
    if (least_taken() >= full) deliver();
    return events_;
  }

  void abandon() override {
    // A chunk that an exception cut short has steps that are yet to be counted.
    EventBuffer unfinished;
    count_steps(unfinished);
    for (const auto& worker : workers_) worker->abandon();
    deliver();
  }

  const EnvironmentBatch* first_batch() const override {
    return &workers_.front()->stepper.batch();
  }

 private:
  struct Worker : LocalWorker {
    using LocalWorker::LocalWorker;
    /// How often it has stepped its batch for this rollout.
    Index taken = 0;
  };

  bool collecting() const {
    return std::ranges::any_of(workers_, [](const auto& worker) {
      return worker->taken > 0 || worker->sampler.trajectories().experience.size() > 0;
    });
  }

  Index least_taken() const {
    return (*std::ranges::min_element(workers_, {}, &Worker::taken))->taken;
  }

  void count_steps(EventBuffer& events) {
    for (const auto& worker : workers_) events.take(worker->sampler.trajectories().events);
    agent_.accept({}, events.steps());
  }

  void deliver() {
    const auto flush = [&](Index index) { workers_[index]->sampler.flush(); };
    threads_.run(std::ssize(workers_), Task(&flush), std::ssize(workers_));
    for (const auto& worker : workers_) {
      Rollout& experience = worker->sampler.trajectories().experience;
      agent_.accept(experience, 0);
      experience.clear();
      worker->taken = 0;
    }
  }

  std::vector<Index> layout() const override { return layout_of(0, workers_); }

  void persist_workers(Archive& archive, StateLosses& losses) override {
    if (archive.loading() ? archive.has("rollout") : collecting()) {
      archive.add("rollout/first_step", first_step_);
      for (const auto& worker : workers_) {
        archive.add("rollout/taken", worker->taken);
        worker->sampler.trajectories().experience.persist(archive, "rollout/segments",
                                                          agent_.segment_shape());
      }
    }
    for (const auto& worker : workers_) worker->persist(archive, losses);
  }

  AgentCore& agent_;
  ThreadPool& threads_;
  const std::atomic<bool>* interrupt_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Index environments_ = 0;
  std::int64_t first_step_ = 0;  // The run's steps as this rollout began.
  EventBuffer events_;
};

}  // namespace

std::unique_ptr<ExperienceSource> lockstep_source(AgentCore& agent,
                                                  const std::vector<EnvironmentBatch*>& batches,
                                                  const StepperOptions& options,
                                                  ThreadPool& threads,
                                                  const std::atomic<bool>* interrupt) {
  return std::make_unique<LockstepSource>(agent, batches, options, threads, interrupt);
}

}  // namespace tandem::detail
