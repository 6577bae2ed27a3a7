#include "tandem/agent/detail/memory_estimate.hpp"

#include "platform/system.hpp"
#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

void require_room(const PolicySpec& policy, const MemoryEstimate& demand) {
  const auto row = static_cast<double>(policy.layout().width() + policy.environment.action.size());
  const Plan acting(policy.network_spec());
  double weights = demand.copies * acting.weight_count();
  double activations = acting.activation_count();
  if (demand.critics > 0) {
    const Index actions =
        demand.critic && demand.critic->action_layer > 0 ? policy.environment.action.size() : 0;
    const Plan critic =
        demand.critic ? Plan(policy.network_spec(*demand.critic, 1, actions)) : acting;
    weights += demand.critics * MemoryEstimate::trained_copies * critic.weight_count();
    activations += demand.critics * critic.activation_count();
  }

  // A rollout is held by the streams and then by the learner, with a few numbers for each step.
  const double waiting = demand.waiting * (2 * row + 8);
  const double batch = 2 * demand.batch * (row + activations);
  const double streams = demand.streams * (5 * row + acting.activation_count());
  const auto largest = std::max(
      {std::pair<double, std::string_view>(weights, "use narrower layers, or fewer networks"),
       {batch, "lower batch_size"},
       {waiting, "lower rollout_steps or batch_size"},
       {streams, "use fewer environments"}});
  require_memory(sizeof(float) * (weights + waiting + batch + streams), "training this agent",
                 largest.second);
}

}  // namespace tandem::detail
