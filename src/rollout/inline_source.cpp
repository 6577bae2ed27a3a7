#include "rollout/experience_source.hpp"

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
  void abandon() override { stepper_.abandon(agent_); }

  const EnvironmentBatch* first_batch() const override { return &stepper_.batch(); }
  bool has_lone_environment() const override { return stepper_.size() == 1; }
  bool between_episodes() const override { return stepper_.between_episodes(); }

 private:
  std::vector<Index> layout() const override { return {0, stepper_.size()}; }
  void persist_workers(Archive& archive, StateLosses& losses) override {
    stepper_.persist(archive, agent_, losses);
  }

  AgentCore& agent_;
  Stepper stepper_;
  EventBuffer events_;
};

}  // namespace

std::unique_ptr<ExperienceSource> inline_source(AgentCore& agent, EnvironmentBatch& batch,
                                                const StepperOptions& options) {
  return std::make_unique<InlineSource>(agent, batch, options);
}

}  // namespace tandem::detail
