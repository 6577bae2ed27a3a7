#include "core/attempt.hpp"
#include "policy/policy_data.hpp"

namespace tandem {

Policy::State::State(const Policy& policy) { bind(detail::data_of(policy)); }

void Policy::State::bind(const detail::PolicyData& policy) {
  memory_.resize(policy.memory_size);
  owner_ = policy.serial;
  started_ = false;
}

const EnvironmentSpec& Policy::spec() const { return detail::data_of(*this).shipped; }
const EnvironmentSpec& Policy::training_spec() const {
  return detail::data_of(*this).spec.environment;
}
const Weights& Policy::weights() const& { return detail::data_of(*this).weights; }

Policy Policy::with_weights(Weights replacement) const {
  const detail::PolicyData& own = detail::data_of(*this);
  std::vector<std::pair<std::string, Shape>> wanted;
  for (const auto& [name, data] : own.weights) wanted.emplace_back(name, data.shape);
  detail::require_all(wanted, replacement);
  std::erase_if(replacement, [&](const auto& entry) { return !own.weights.contains(entry.first); });
  Policy made = make_policy(own.spec, std::move(replacement), [&](const NetworkSpec&) {
    const std::scoped_lock lock(own.mutex);
    return own.network->twin();
  });
  made.environment_ = environment_;
  return made;
}

Action Policy::act(State& state, const Values& observation, const Values& mask) const {
  Action action(spec().action);
  detail::PolicyAccess::act(*this, state, observation, action, mask);
  return action;
}

Result<> Policy::try_act(State& state, const Values& observation, std::span<float> action,
                         const Values& mask) const noexcept {
  return detail::attempt([&] {
    detail::PolicyAccess::act(*this, state, observation, action, mask);
    return std::monostate();
  });
}

void detail::PolicyAccess::act(const Policy& policy, Policy::State& state,
                               const Values& observation, std::span<float> action,
                               const Values& mask) {
  const PolicyData& data = data_of(policy);
  if (std::ssize(action) != data.shipped.action.size())
    refuse("the action has ", data.shipped.action.size(), " values, but there is room for ",
           action.size());
  if (state.owner_ != data.serial || std::ssize(state.memory_) != data.memory_size)
    state.bind(data);
  data.act({state.memory_, state.started_}, observation, mask, action);
  state.started_ = true;
}

}  // namespace tandem
