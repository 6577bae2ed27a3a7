#include <mutex>
#include <optional>

#include "c/boundary.hpp"
#include "config/config_source.hpp"
#include "io/spaces_json.hpp"
#include "tandem/tandem.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
struct tandem_agent {
  tandem::Agent agent;
  std::mutex switching{};  // Guards the next.
  std::optional<tandem::BackgroundLearner> background{};
};

namespace {

using namespace tandem::detail;

template <class Handle>
auto& agent_of(Handle* handle) {
  return required(handle, "the agent")->agent;
}

/// Checked before acting, or a refused call would leave an action to be answered.
float* room_for(const tandem::Agent& agent, size_t count, float* actions, size_t size) {
  const size_t needed = count * agent.spec().action.size();
  if (size != needed) refuse("the actions take ", needed, " values, but there is room for ", size);
  return array_of(actions, size, "the action").data();
}

std::span<const uint8_t> flags_of(const uint8_t* flags, size_t count) {
  return {flags, flags != nullptr ? count : 0};
}

}  // namespace

tandem_status tandem_agent_create(const char* config, const char* spaces, tandem_agent** agent) {
  return make_handle(agent, [&] {
    const auto text = required(config, "the config");
    tandem::detail::SpaceLookup lookup;
    if (spaces != nullptr) lookup.given = read_spaces(parse_json(spaces, "the text of the spaces"));
    const auto parsed = parse_config(text, {}, {}, lookup);
    if (!lookup.given && parsed.env().empty() && !parsed.spaces())
      refuse("give the spaces, or a config with an 'env'");
    if (parsed.train_options().self_play || !parsed.train_options().players.empty())
      refuse(
          "self_play and 'players' need Tandem to run the game; here the host chooses who plays");
    return lookup.given ? parsed.make_agent(*lookup.given) : parsed.make_agent();
  });
}

void tandem_agent_destroy(tandem_agent* agent) { delete agent; }

tandem_status tandem_agent_sizes(const tandem_agent* agent, size_t* observation, size_t* action,
                                 size_t* mask) {
  return guarded([&] { store_sizes(agent_of(agent).spec(), observation, action, mask); });
}

tandem_status tandem_agent_counts(const tandem_agent* agent, int64_t* steps, int64_t* updates) {
  return guarded([&] {
    store(steps, agent_of(agent).steps());
    store(updates, agent_of(agent).updates());
  });
}

tandem_status tandem_agent_metric(const tandem_agent* agent, const char* name, double* value) {
  return guarded([&] {
    store(value, agent_of(agent)
                     .metrics()
                     .find(required(name, "the name"))
                     .value_or(std::numeric_limits<double>::quiet_NaN()));
  });
}

tandem_status tandem_agent_set_log(tandem_agent* agent, tandem_log_sink sink, void* user) {
  return guarded([&] {
    const auto pass_on = [=](tandem::LogLevel level, std::string_view message) {
      sink(user, static_cast<tandem_log_level>(level), std::string(message).c_str());
    };
    agent_of(agent).set_log(sink != nullptr ? pass_on : tandem::LogSink());
  });
}

tandem_status tandem_agent_act(tandem_agent* agent, int64_t stream, const float* observation,
                               size_t observation_size, const uint8_t* mask, size_t mask_size,
                               float* action, size_t action_size) {
  return guarded([&] {
    float* const out = room_for(agent_of(agent), 1, action, action_size);
    std::ranges::copy(
        agent_of(agent).act_for(stream, array_of(observation, observation_size, "the observation"),
                                array_of(mask, mask_size, "the mask")),
        out);
  });
}

tandem_status tandem_agent_observe(tandem_agent* agent, int64_t stream, double reward,
                                   const float* next_observation, size_t observation_size,
                                   const uint8_t* next_mask, size_t mask_size, int terminated,
                                   int truncated) {
  return guarded([&] {
    agent_of(agent).observe_for(
        stream, {reward, array_of(next_observation, observation_size, "the next observation"),
                 terminated != 0, truncated != 0, array_of(next_mask, mask_size, "the next mask")});
  });
}

tandem_status tandem_agent_act_batch(tandem_agent* agent, const int64_t* streams, size_t count,
                                     const float* observations, size_t observations_size,
                                     const uint8_t* masks, size_t masks_size, float* actions,
                                     size_t actions_size) {
  return guarded([&] {
    float* const out = room_for(agent_of(agent), count, actions, actions_size);
    const tandem::Matrix chosen =
        agent_of(agent).act_batch(array_of(streams, count, "the list of streams"),
                                  array_of(observations, observations_size, "the observation"),
                                  array_of(masks, masks_size, "the mask"));
    std::ranges::copy(chosen.flat(), out);
  });
}

tandem_status tandem_agent_observe_batch(tandem_agent* agent, const int64_t* streams, size_t count,
                                         const float* rewards, const float* next_observations,
                                         size_t observations_size, const uint8_t* next_masks,
                                         size_t masks_size, const uint8_t* terminated,
                                         const uint8_t* truncated) {
  return guarded([&] {
    agent_of(agent).observe_batch(
        array_of(streams, count, "the list of streams"),
        {array_of(rewards, count, "the list of rewards"),
         array_of(next_observations, observations_size, "the next observation"),
         flags_of(terminated, count), flags_of(truncated, count),
         array_of(next_masks, masks_size, "the next mask")});
  });
}

tandem_status tandem_agent_take_turns(tandem_agent* agent, const int64_t* players, size_t count,
                                      const float* observations, size_t observations_size,
                                      const uint8_t* masks, size_t masks_size, float* actions,
                                      size_t actions_size) {
  return guarded([&] {
    float* const out = room_for(agent_of(agent), count, actions, actions_size);
    const tandem::Matrix chosen =
        agent_of(agent).take_turns(array_of(players, count, "the list of players"),
                                   array_of(observations, observations_size, "the observation"),
                                   array_of(masks, masks_size, "the mask"));
    std::ranges::copy(chosen.flat(), out);
  });
}

tandem_status tandem_agent_add_reward(tandem_agent* agent, const int64_t* players, size_t count,
                                      double reward) {
  return guarded(
      [&] { agent_of(agent).add_reward(array_of(players, count, "the list of players"), reward); });
}

tandem_status tandem_agent_finish(tandem_agent* agent, const int64_t* players, size_t count) {
  return guarded([&] { agent_of(agent).finish(array_of(players, count, "the list of players")); });
}

tandem_status tandem_agent_has_open_action(const tandem_agent* agent, int64_t stream, int* has) {
  return guarded([&] { store(has, agent_of(agent).has_open_action(stream) ? 1 : 0); });
}

tandem_status tandem_imitator_create(const tandem_agent* student, const char* options,
                                     tandem_agent** imitator) {
  return make_handle(imitator, [&]() -> tandem::Agent {
    tandem::ImitationOptions read;
    const Json document =
        Json::object({{"options", parse_json(options != nullptr ? options : "{}", "the options")}});
    JsonReader(document).add("options", read, {});
    return tandem::Imitator(agent_of(student), read);
  });
}

tandem_status tandem_agent_demonstrate(tandem_agent* imitator, int64_t stream,
                                       const float* observation, size_t observation_size,
                                       const uint8_t* mask, size_t mask_size, const float* shown,
                                       float* action, size_t action_size) {
  return guarded([&] {
    const tandem::Action own = agent_of(imitator).demonstrate_for(
        stream, array_of(observation, observation_size, "the observation"),
        array_of(shown, action_size, "the demonstrated action"),
        array_of(mask, mask_size, "the mask"));
    if (action != nullptr) std::ranges::copy(own, action);
  });
}

tandem_status tandem_agent_end(tandem_agent* agent, int64_t stream) {
  return guarded([&] { agent_of(agent).end(stream); });
}

tandem_status tandem_agent_end_all(tandem_agent* agent) {
  return guarded([&] { agent_of(agent).end_all(); });
}

tandem_status tandem_agent_discard(tandem_agent* agent, int64_t stream, int* was_open) {
  return guarded([&] { store(was_open, agent_of(agent).discard(stream) ? 1 : 0); });
}

tandem_status tandem_agent_save(const tandem_agent* agent, const char* path, uint32_t flags) {
  return guarded([&] {
    if (flags > TANDEM_SAVE_WITHOUT_REPLAY)
      refuse("the flags ", flags, " are unknown to this version");
    agent_of(agent).save(given_path(path), {.replay = flags == 0});
  });
}

tandem_status tandem_agent_load(tandem_agent* agent, const char* path) {
  return guarded([&] { agent_of(agent).load(given_path(path)); });
}

tandem_status tandem_agent_start_from(tandem_agent* agent, const tandem_policy* policy) {
  return guarded([&] { agent_of(agent).start_from(required(policy, "the policy")->policy); });
}

tandem_status tandem_agent_update(tandem_agent* agent, int64_t* minibatches_done) {
  return guarded([&] { store(minibatches_done, agent_of(agent).update()); });
}

tandem_status tandem_agent_update_within(tandem_agent* agent, int64_t minibatches, double seconds,
                                         int64_t* minibatches_done) {
  return guarded([&] {
    store(minibatches_done,
          agent_of(agent).update({minibatches, std::chrono::duration<double>(seconds)}));
  });
}

tandem_status tandem_agent_start_background(tandem_agent* agent) {
  return guarded([&] {
    const std::scoped_lock lock(required(agent, "the agent")->switching);
    if (agent->background) refuse("the agent is learning in the background already");
    agent->background.emplace(agent->agent);
  });
}

tandem_status tandem_agent_stop_background(tandem_agent* agent) {
  return guarded([&] {
    const std::scoped_lock lock(required(agent, "the agent")->switching);
    if (auto learner = std::exchange(agent->background, std::nullopt)) learner->stop();
  });
}

tandem_status tandem_agent_policy(const tandem_agent* agent, tandem_policy** policy) {
  return make_handle(policy, [&] { return agent_of(agent).policy(); });
}
