#include "run/feed.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "run/bounded_queue.hpp"
#include "run/sampler.hpp"

namespace tandem::detail {
namespace {

class LocalFeed final : public Feed {
 public:
  LocalFeed(AgentCore& agent, EnvironmentBatch& batch, const StepperOptions& options)
      : agent_(agent), stepper_(batch, options) {}
  // Also after an environment has thrown, so that the agent is left with no unanswered action.
  ~LocalFeed() override { stepper_.abandon(agent_); }

  Journal& advance(std::int64_t /*wanted*/) override {
    stepper_.step(agent_, journal_);
    return journal_;
  }
  bool between_episodes() const override { return stepper_.between_episodes(); }

 private:
  AgentCore& agent_;
  Stepper stepper_;
  Journal journal_;
};

class SamplerFeed final : public Feed {
 public:
  // The queue holds one round, which keeps the lag at a few however many samplers there are. A long
  // round comes in small parcels, so that the trainer can still report and stop on time.
  SamplerFeed(AgentCore& agent, Index samplers)
      : agent_(agent),
        parcel_steps_(std::clamp<Index>(agent.cadence().round_steps / samplers, 1, 256)),
        queue_(std::max(samplers,
                        std::min<Index>(agent.cadence().round_steps / parcel_steps_, 1024))) {}

  ~SamplerFeed() override {
    stopping_ = true;
    queue_.close();
    for (std::thread& thread : threads_) thread.join();
  }

  void start(EnvironmentBatch& batch, const StepperOptions& options) {
    auto sampler = std::make_unique<Sampler>(agent_.recipe(), agent_.new_source());
    threads_.emplace_back([this, &batch, options, sampler = std::move(sampler)] {
      try {
        Stepper stepper(batch, options);
        sample(*sampler, stepper);
      } catch (...) {
        queue_.close(std::current_exception());
      }
    });
  }

  Journal& advance(std::int64_t /*wanted*/) override {
    queue_.pop(received_);
    agent_.accept(received_.experience);
    return received_.journal;
  }

  void publish() override {
    agent_.learner().actor().save(draft_);
    const std::scoped_lock lock(mutex_);
    std::swap(draft_, published_);
    published_steps_ = agent_.steps();
    ++edition_;
  }

 private:
  void sample(Sampler& sampler, Stepper& stepper) {
    std::uint64_t seen = 0;
    Parcel& parcel = sampler.parcel();
    while (!stopping_) {
      if (seen != edition_) {
        const std::scoped_lock lock(mutex_);
        sampler.load(published_, published_steps_);
        seen = edition_;
      }
      stepper.step(sampler, parcel.journal);
      if (parcel.experience.steps() < parcel_steps_) continue;
      if (!queue_.push(parcel)) return;
      parcel.experience.clear();
    }
  }

  AgentCore& agent_;
  Index parcel_steps_;
  BoundedQueue<Parcel> queue_;
  Parcel received_;
  Snapshot draft_;

  std::mutex mutex_;  // Guards the next two.
  Snapshot published_;
  std::int64_t published_steps_ = 0;
  std::atomic<std::uint64_t> edition_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<Feed> local_feed(AgentCore& agent, EnvironmentBatch& batch,
                                 const StepperOptions& options) {
  return std::make_unique<LocalFeed>(agent, batch, options);
}

std::unique_ptr<Feed> sampler_feed(AgentCore& agent, const std::vector<EnvironmentBatch*>& batches,
                                   StepperOptions options) {
  auto feed = std::make_unique<SamplerFeed>(agent, std::ssize(batches));
  feed->publish();
  for (EnvironmentBatch* batch : batches) {
    const Index size = batch->size();
    feed->start(*batch, options);
    options.first += size;
  }
  return feed;
}

}  // namespace tandem::detail
