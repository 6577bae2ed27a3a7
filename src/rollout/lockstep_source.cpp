#include <algorithm>

#include "rollout/experience_source.hpp"
#include "rollout/sampler.hpp"

namespace tandem::detail {
namespace {

class LockstepSource final : public ExperienceSource {
 public:
  LockstepSource(AgentCore& agent, const std::vector<EnvironmentBatch*>& batches,
                 StepperOptions options, ThreadPool& team)
      : agent_(agent), threads_(team) {
    for (EnvironmentBatch* batch : batches) {
      members_.push_back(
          std::make_unique<RolloutWorker>(agent.recipe(), agent.new_sources(1), *batch, options));
      options.first += batch->size();
    }
    environments_ = options.first;
    publish();
  }

  EventBuffer& advance(std::int64_t wanted) override {
    const Index stretch = stretch_of(agent_, wanted, environments_);
    const auto play = [&](Index index) {
      Sampler& sampler = members_[index]->sampler;
      if (fresh_) sampler.load(weights_, agent_.steps());
      for (Index step = 0; step < stretch; ++step) members_[index]->step();
      sampler.flush();
    };
    threads_.run(std::ssize(members_), Task(&play), std::ssize(members_));
    fresh_ = false;
    for (const auto& member : members_) {
      TrajectoryBatch& parcel = member->sampler.parcel();
      agent_.accept(parcel.experience);
      parcel.experience.clear();
      events_.take(parcel.events);
    }
    return events_;
  }

  void publish() override {
    agent_.learner().actor().save(weights_);
    fresh_ = true;
  }

  void abandon() override {
    for (const auto& member : members_) member->abandon();
  }

  Index persist(Archive& archive) override {
    Index cut = 0;
    for (const auto& member : members_) cut += member->persist(archive);
    return cut;
  }

 private:
  AgentCore& agent_;
  ThreadPool& threads_;
  std::vector<std::unique_ptr<RolloutWorker>> members_;
  Index environments_ = 0;
  WeightSnapshot weights_;
  bool fresh_ = false;
  EventBuffer events_;
};

}  // namespace

std::unique_ptr<ExperienceSource> lockstep_source(AgentCore& agent,
                                                  const std::vector<EnvironmentBatch*>& batches,
                                                  const StepperOptions& options, ThreadPool& team) {
  return std::make_unique<LockstepSource>(agent, batches, options, team);
}

}  // namespace tandem::detail
