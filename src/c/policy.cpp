#include "c/boundary.hpp"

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
  return make_handle(policy, [&] { return Policy::load(path_of(path)); });
}

tandem_status tandem_policy_from_bytes(const void* file, size_t size, tandem_policy** policy) {
  return make_handle(policy, [&] {
    return Policy::from_bytes(array_of(static_cast<const std::byte*>(file), size, "the file"));
  });
}

tandem_status tandem_policy_save(const tandem_policy* policy, const char* path) {
  return guarded([&] { policy_of(policy).save(path_of(path)); });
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
  return guarded([&] {
    PolicyAccess::act(policy_of(policy), required(state, "the state")->state,
                      array_of(observation, observation_size, "the observation"),
                      array_of(action, action_size, "the action"),
                      array_of(mask, mask_size, "the mask"));
  });
}
