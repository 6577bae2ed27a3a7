#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "rollout/bounded_queue.hpp"
#include "rollout/experience_source.hpp"
#include "rollout/sampler.hpp"

namespace tandem::detail {
namespace {

class InlineSource final : public ExperienceSource {
 public:
  InlineSource(AgentCore& agent, EnvironmentBatch& batch, const StepperOptions& options)
      : agent_(agent), stepper_(batch, options) {}
  // Also after an environment has thrown, so that the agent is left with no unanswered action.
  ~InlineSource() override { stepper_.abandon(agent_); }

  EventBuffer& advance(std::int64_t /*wanted*/) override {
    stepper_.step(agent_, events_);
    return events_;
  }
  bool between_episodes() const override { return stepper_.between_episodes(); }
  void abandon() override { stepper_.abandon(agent_); }
  Index persist(Archive& archive) override { return stepper_.persist(archive, agent_); }

 private:
  AgentCore& agent_;
  Stepper stepper_;
  EventBuffer events_;
};

class AsynchronousSource final : public ExperienceSource {
 public:
  // The queue holds one round, which keeps the lag at a few however many samplers there are.
  AsynchronousSource(AgentCore& agent, Index samplers)
      : agent_(agent),
        batch_steps_(trajectory_batch_steps(agent.cadence(), samplers)),
        queue_(std::max(samplers,
                        std::min<Index>(agent.cadence().round_steps / batch_steps_, 1024))) {}

  ~AsynchronousSource() override { stop(); }

  void add(EnvironmentBatch& batch, const StepperOptions& options) {
    workers_.push_back(
        std::make_unique<Post>(agent_.recipe(), agent_.new_sources(1), batch, options));
  }

  EventBuffer& advance(std::int64_t /*wanted*/) override {
    while (threads_.size() < workers_.size())
      threads_.emplace_back(
          [this, station = workers_[threads_.size()].get()] { sample(*station); });
    queue_.pop(received_);
    agent_.accept(received_.experience);
    return received_.events;
  }

  // A sampler that throws ends its own episodes, and the others' are sound.
  void abandon() override {}

  /// A sampler that is stalled in a step is left out, and starts afresh on a resume.
  Index persist(Archive& archive) override {
    const std::scoped_lock closed(gate_);
    const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(2);
    Index cut = 0;
    for (const auto& station : workers_) {
      const std::unique_lock between_steps(station->busy, deadline);
      if (!archive.flag("present", between_steps.owns_lock())) continue;
      cut += station->persist(archive);
      if (archive.loading()) station->sampler.collector().mark_gaps();
    }
    return cut;
  }

  void publish() override {
    agent_.learner().actor().save(draft_);
    const std::scoped_lock lock(mutex_);
    std::swap(draft_, published_);
    published_steps_ = agent_.steps();
    ++edition_;
  }

 private:
  struct Post : RolloutWorker {
    using RolloutWorker::RolloutWorker;
    std::timed_mutex busy;
  };

  void stop() {
    stopping_ = true;
    queue_.close();
    for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  }

  void sample(Post& station) {
    std::uint64_t seen = 0;
    TrajectoryBatch& parcel = station.sampler.parcel();
    while (!stopping_ && step(station, seen)) {
      if (parcel.experience.steps() < batch_steps_) continue;
      if (!queue_.push(parcel)) return;
      parcel.experience.clear();
    }
  }

  bool step(Post& station, std::uint64_t& seen) {
    std::unique_lock passing(gate_);
    const std::scoped_lock busy(station.busy);
    passing.unlock();
    try {
      if (seen != edition_) {
        const std::scoped_lock lock(mutex_);
        station.sampler.load(published_, published_steps_);
        seen = edition_;
      }
      station.step();
      return true;
    } catch (...) {
      station.abandon();
      queue_.close(std::current_exception());
      return false;
    }
  }

  AgentCore& agent_;
  Index batch_steps_;
  BoundedQueue<TrajectoryBatch> queue_;
  TrajectoryBatch received_;
  WeightSnapshot draft_;

  std::mutex mutex_;  // Guards the next two.
  WeightSnapshot published_;
  std::int64_t published_steps_ = 0;
  std::atomic<std::uint64_t> edition_ = 0;
  std::atomic<bool> stopping_ = false;
  // Samplers pass it for each step, so holding it lets a checkpoint have its turn.
  std::mutex gate_;
  std::vector<std::unique_ptr<Post>> workers_;
  std::vector<std::thread> threads_;
};

}  // namespace

StepperOptions stepper_options(AgentCore& agent, const TrainOptions& options) {
  return {.seed = derive_seed(agent.recipe().seed, SeedUse::training, agent.steps()),
          .detailed = static_cast<bool>(options.on_step)};
}

Index trajectory_batch_steps(const UpdateSchedule& cadence, Index samplers) {
  return std::clamp<Index>(cadence.round_steps / samplers, 1, 256);
}

Index stretch_of(const AgentCore& agent, std::int64_t wanted, Index environments) {
  // Long enough to pay for a meeting, and short enough for the trainer to report and stop on time.
  constexpr Index longest = 64;
  const Index to_round = agent.cadence().round_steps - agent.learner().waiting_steps();
  return std::clamp<Index>((std::min(wanted, to_round) + environments - 1) / environments, 1,
                           longest);
}

std::unique_ptr<ExperienceSource> inline_source(AgentCore& agent, EnvironmentBatch& batch,
                                                const StepperOptions& options) {
  return std::make_unique<InlineSource>(agent, batch, options);
}

std::unique_ptr<ExperienceSource> asynchronous_source(AgentCore& agent,
                                                      const std::vector<EnvironmentBatch*>& batches,
                                                      StepperOptions options) {
  auto feed = std::make_unique<AsynchronousSource>(agent, std::ssize(batches));
  feed->publish();
  for (EnvironmentBatch* batch : batches) {
    feed->add(*batch, options);
    options.first += batch->size();
  }
  return feed;
}

}  // namespace tandem::detail
