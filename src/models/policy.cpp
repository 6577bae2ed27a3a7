#include "core/attempt.hpp"
#include "models/policy_data.hpp"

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
  Policy made = make_policy(own.spec, std::move(replacement), [&](const NetworkSpec&) {
    const std::scoped_lock turn(own.turn);
    return own.network->twin();
  });
  made.environment_ = environment_;
  return made;
}

Action Policy::act(State& state, const Values& observation, const Values& mask) const {
  Action action(spec().action);
  act_into(state, observation, mask, action);
  return action;
}

Result<> Policy::try_act(State& state, const Values& observation, std::span<float> action,
                         const Values& mask) const noexcept {
  return detail::attempt([&] {
    if (std::ssize(action) != spec().action.size())
      detail::refuse("the action has ", spec().action.size(), " values, but there is room for ",
                     action.size());
    act_into(state, observation, mask, action);
    return std::monostate();
  });
}

void Policy::act_into(State& state, const Values& observation, const Values& mask,
                      std::span<float> action) const {
  if (state.owner_ != data_->serial || std::ssize(state.memory_) != data_->memory_size)
    state.bind(*data_);
  data_->act({state.memory_, state.started_}, observation, mask, action);
  state.started_ = true;
}

}  // namespace tandem
