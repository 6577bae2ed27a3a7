#include <algorithm>

#include "run/feed.hpp"
#include "run/sampler.hpp"

namespace tandem::detail {
namespace {

class LockstepFeed final : public Feed {
 public:
  LockstepFeed(AgentCore& agent, const std::vector<EnvironmentBatch*>& batches,
               StepperOptions options, Team& team)
      : agent_(agent), team_(team) {
    for (EnvironmentBatch* batch : batches) {
      members_.push_back(
          std::make_unique<Station>(agent.recipe(), agent.new_sources(1), *batch, options));
      options.first += batch->size();
    }
    environments_ = options.first;
    publish();
  }

  Journal& advance(std::int64_t wanted) override {
    const Index stretch = stretch_of(agent_, wanted, environments_);
    const auto play = [&](Index index) {
      Sampler& sampler = members_[index]->sampler;
      if (fresh_) sampler.load(weights_, agent_.steps());
      for (Index step = 0; step < stretch; ++step) members_[index]->step();
      sampler.flush();
    };
    team_.run(std::ssize(members_), Task(&play), std::ssize(members_));
    fresh_ = false;
    for (const auto& member : members_) {
      Parcel& parcel = member->sampler.parcel();
      agent_.accept(parcel.experience);
      parcel.experience.clear();
      journal_.take(parcel.journal);
    }
    return journal_;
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
  Team& team_;
  std::vector<std::unique_ptr<Station>> members_;
  Index environments_ = 0;
  Snapshot weights_;
  bool fresh_ = false;
  Journal journal_;
};

}  // namespace

std::unique_ptr<Feed> lockstep_feed(AgentCore& agent, const std::vector<EnvironmentBatch*>& batches,
                                    const StepperOptions& options, Team& team) {
  return std::make_unique<LockstepFeed>(agent, batches, options, team);
}

}  // namespace tandem::detail
