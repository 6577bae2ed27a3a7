#include "tandem/agent/detail/memory_estimate.hpp"

#include "platform/system.hpp"
#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

void require_room(const PolicySpec& policy, const MemoryEstimate& estimate) {
  const auto row = static_cast<double>(policy.layout().width() + policy.environment.action.size());
  const Plan acting(policy.network_spec());
  const double of_policies = estimate.copies > 0 ? MemoryEstimate::policy_copies : 0;
  double weights = (estimate.copies + of_policies) * acting.weight_count();
  double activations = acting.activation_count();
  if (estimate.critics > 0) {
    const Index actions =
        estimate.critic && estimate.critic->action_layer > 0 ? policy.environment.action.size() : 0;
    const Plan critic =
        estimate.critic ? Plan(policy.network_spec(*estimate.critic, 1, actions)) : acting;
    weights += estimate.critics * MemoryEstimate::trained_copies * critic.weight_count();
    activations += estimate.critics * critic.activation_count();
  }

  // A rollout is held by the streams and then by the learner, with a few numbers for each step.
  const double waiting = estimate.waiting * (2 * row + 8);
  const double batch = 2 * estimate.batch * (row + activations);
  const double streams = estimate.streams * (5 * row + acting.activation_count());
  const auto largest = std::max(
      {std::pair<double, std::string_view>(weights, "use narrower layers, or fewer networks"),
       {batch, "lower batch_size"},
       {waiting, "lower rollout_steps or batch_size"},
       {streams, "use fewer environments"}});
  require_memory(sizeof(float) * (weights + waiting + batch + streams), "training this agent",
                 largest.second);
  if (!estimate.replay) return;
  require_memory(replay_bytes(policy.environment, *estimate.replay),
                 text("a replay of ", estimate.replay->capacity, " observations"),
                 "lower replay.capacity");
}

}  // namespace tandem::detail
