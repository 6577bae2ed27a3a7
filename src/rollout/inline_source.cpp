#include "rollout/experience_source.hpp"
#include "rollout/taught_agent.hpp"

namespace tandem::detail {
namespace {

/// `Acting` is a reference to an `AgentCore`, or a `TaughtAgent`.
template <class Acting>
class InlineSource final : public ExperienceSource {
 public:
  InlineSource(Acting agent, EnvironmentBatch& batch, const StepperOptions& options)
      : agent_(std::forward<Acting>(agent)), stepper_(batch, options) {}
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
    if constexpr (std::same_as<Acting, TaughtAgent>) agent_.persist(archive);
  }

  Acting agent_;
  Stepper stepper_;
  EventBuffer events_;
};

class OfflineSource final : public ExperienceSource {
 public:
  explicit OfflineSource(AgentCore& agent) : agent_(agent) {}

  EventBuffer& advance(std::int64_t /*wanted*/) override {
    agent_.request_update();
    events_.count_steps(1);
    return events_;
  }
  void abandon() override {}
  const EnvironmentBatch* first_batch() const override { return nullptr; }

 private:
  AgentCore& agent_;
  EventBuffer events_;
};

}  // namespace

std::unique_ptr<ExperienceSource> offline_source(AgentCore& agent) {
  return std::make_unique<OfflineSource>(agent);
}

std::unique_ptr<ExperienceSource> taught_source(AgentCore& agent, EnvironmentBatch& batch,
                                                const StepperOptions& options,
                                                const RolloutOptions& rollout) {
  return std::make_unique<InlineSource<TaughtAgent>>(
      TaughtAgent(agent, *rollout.teacher, rollout.guided_steps), batch, options);
}

std::unique_ptr<ExperienceSource> inline_source(AgentCore& agent, EnvironmentBatch& batch,
                                                const StepperOptions& options) {
  return std::make_unique<InlineSource<AgentCore&>>(agent, batch, options);
}

}  // namespace tandem::detail
