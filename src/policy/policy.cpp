#include "core/attempt.hpp"
#include "policy/sampling.hpp"

namespace tandem {
namespace {

void act_in_detail(const Policy& policy, Policy::State& state, const Values& observation,
                   std::span<float> action, const Values& mask, ActionDetails& details) {
  details.probabilities.resize(detail::probability_count(detail::data_of(policy)));
  details.value = detail::PolicyAccess::act(policy, state, observation, action, mask,
                                            details.probabilities, /*valued=*/true);
}

}  // namespace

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

bool Policy::can_sample() const { return detail::can_sample(detail::data_of(*this)); }

Policy Policy::with_weights(Weights replacement) const {
  return detail::rebuilt(*this, std::move(replacement), detail::data_of(*this).log_deviations);
}

Policy detail::rebuilt(const Policy& policy, Weights replacement,
                       std::vector<float> log_deviations) {
  const PolicyData& own = data_of(policy);
  std::vector<std::pair<std::string, Shape>> wanted;
  for (const auto& [name, data] : own.weights) wanted.emplace_back(name, data.shape);
  detail::require_all(wanted, replacement);
  std::erase_if(replacement, [&](const auto& entry) { return !own.weights.contains(entry.first); });
  Policy made = make_policy(
      own.spec, std::move(replacement),
      [&](const NetworkSpec&) {
        const std::scoped_lock lock(own.mutex);
        return own.network->twin();
      },
      std::move(log_deviations));
  made.set_environment(policy.environment());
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

Action Policy::act(State& state, const Values& observation, const Values& mask,
                   ActionDetails& details) const {
  Action action(spec().action);
  act_in_detail(*this, state, observation, action, mask, details);
  return action;
}

Result<> Policy::try_act(State& state, const Values& observation, std::span<float> action,
                         const Values& mask, ActionDetails& details) const noexcept {
  return detail::attempt([&] {
    act_in_detail(*this, state, observation, action, mask, details);
    return std::monostate();
  });
}

std::optional<float> detail::PolicyAccess::act(const Policy& policy, Policy::State& state,
                                               const Values& observation, std::span<float> action,
                                               const Values& mask, std::span<float> probabilities,
                                               bool valued) {
  const PolicyData& data = data_of(policy);
  if (std::ssize(action) != data.shipped.action.size())
    refuse("the action has ", data.shipped.action.size(), " values, but there is room for ",
           action.size());
  const double temperature = state.sampling_.temperature;
  if (temperature != 0) {
    require_temperature(temperature);
    require_sampling(data);
  }
  if (state.owner_ != data.serial || std::ssize(state.memory_) != data.memory_size)
    state.bind(data);
  std::optional<float> value;
  const auto look_further = [&](std::span<const float> outputs, Mask legal) {
    const ActionOutputs said(data, outputs, legal);
    const float used =
        temperature > 0 ? std::max(static_cast<float>(temperature), least_temperature) : 1;
    if (temperature > 0) said.sample(used, state.sampling_.seed, action);
    if (!probabilities.empty()) said.write_probabilities(used, probabilities);
    if (valued) value = said.value();
  };
  const bool plain = temperature == 0 && probabilities.empty() && !valued;
  data.act({state.memory_, state.started_}, observation, mask, action,
           plain ? PolicyData::Inspector() : std::cref(look_further));
  state.started_ = true;
  return value;
}

}  // namespace tandem
