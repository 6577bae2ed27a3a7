#include <limits>

#include "c/boundary.hpp"
#include "policy/sampling.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
struct tandem_state {
  tandem::Policy::State state;
};

namespace {

using tandem::Policy;
using namespace tandem::detail;

const Policy& policy_of(const tandem_policy* handle) {
  return required(handle, "the policy")->policy;
}

}  // namespace

tandem_status tandem_policy_load(const char* path, tandem_policy** policy) {
  return make_handle(policy, [&] { return Policy::load(given_path(path)); });
}

tandem_status tandem_policy_from_bytes(const void* file, size_t size, tandem_policy** policy) {
  return make_handle(policy, [&] {
    return Policy::from_bytes(array_of(static_cast<const std::byte*>(file), size, "the file"));
  });
}

tandem_status tandem_policy_save(const tandem_policy* policy, const char* path) {
  return guarded([&] { policy_of(policy).save(given_path(path)); });
}

void tandem_policy_destroy(tandem_policy* policy) { delete policy; }

tandem_status tandem_policy_sizes(const tandem_policy* policy, size_t* observation, size_t* action,
                                  size_t* mask) {
  return guarded([&] { store_sizes(policy_of(policy).spec(), observation, action, mask); });
}

tandem_status tandem_state_create(const tandem_policy* policy, tandem_state** state) {
  return make_handle(state, [&] { return Policy::State(policy_of(policy)); });
}

tandem_status tandem_state_reset(tandem_state* state) {
  return guarded([&] { required(state, "the state")->state.reset(); });
}

void tandem_state_destroy(tandem_state* state) { delete state; }

tandem_status tandem_policy_act(const tandem_policy* policy, tandem_state* state,
                                const float* observation, size_t observation_size,
                                const uint8_t* mask, size_t mask_size, float* action,
                                size_t action_size) {
  return tandem_policy_act_in_detail(policy, state, observation, observation_size, mask, mask_size,
                                     action, action_size, nullptr, 0, nullptr);
}

tandem_status tandem_state_set_sampling(tandem_state* state, double temperature, uint64_t seed) {
  return guarded([&] {
    require_temperature(temperature);
    required(state, "the state")->state.set_sampling({temperature, seed});
  });
}

tandem_status tandem_policy_abilities(const tandem_policy* policy, size_t* probabilities,
                                      int* can_sample, int* has_value) {
  return guarded([&] {
    const PolicyData& data = data_of(policy_of(policy));
    store(probabilities, probability_count(data));
    store(can_sample, tandem::detail::can_sample(data));
    store(has_value, tandem::detail::has_value(data));
  });
}

tandem_status tandem_policy_act_in_detail(const tandem_policy* policy, tandem_state* state,
                                          const float* observation, size_t observation_size,
                                          const uint8_t* mask, size_t mask_size, float* action,
                                          size_t action_size, float* probabilities,
                                          size_t probabilities_size, float* value) {
  return guarded([&] {
    const std::span room = array_of(probabilities, probabilities_size, "the probabilities");
    if (!room.empty() && std::ssize(room) != probability_count(data_of(policy_of(policy))))
      refuse("the policy has ", probability_count(data_of(policy_of(policy))),
             " probabilities, but there is room for ", room.size());
    const std::optional<float> found =
        PolicyAccess::act(policy_of(policy), required(state, "the state")->state,
                          array_of(observation, observation_size, "the observation"),
                          array_of(action, action_size, "the action"),
                          array_of(mask, mask_size, "the mask"), room, value != nullptr);
    store(value, found.value_or(std::numeric_limits<float>::quiet_NaN()));
  });
}
