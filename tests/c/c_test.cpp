#include "tandem/c.h"

#include <thread>

#include "support/testing.hpp"

namespace tandem::test {
namespace {

void check_fails(tandem_status status, const std::string& words,
                 tandem_status expected = TANDEM_BAD_INPUT) {
  INFO("expected: " << words << "\ngot: " << tandem_last_error());
  CHECK((status == expected && std::string(tandem_last_error()).find(words) != std::string::npos));
}

using AgentHandle = std::unique_ptr<tandem_agent, decltype(&tandem_agent_destroy)>;

AgentHandle made(const char* config, const char* spaces) {
  tandem_agent* agent = nullptr;
  const tandem_status status = tandem_agent_create(config, spaces, &agent);
  INFO(tandem_last_error());
  REQUIRE(status == TANDEM_OK);
  return {agent, tandem_agent_destroy};
}

Policy through_a_file(const tandem_agent* agent) {
  const ScratchFolder folder;
  tandem_policy* policy = nullptr;
  REQUIRE(tandem_agent_policy(agent, &policy) == TANDEM_OK);
  REQUIRE(tandem_policy_save(policy, (folder / "policy").string().c_str()) == TANDEM_OK);
  tandem_policy_destroy(policy);
  return Policy::load(folder / "policy");
}

}  // namespace

TEST_CASE("Through C a late reward teaches the player who earned it", "[c]") {
  const AgentHandle agent = made(
      R"({"algorithm": "ppo", "rollout_steps": 64, "learning_rate": 0.01, "network": {"hidden": [8]}})",
      R"({"observation": {"type": "discrete", "count": 2}, "action": {"type": "discrete", "count": 2}})");
  const std::array<std::int64_t, 2> players{4, 9};
  int failures = 0;
  // Only once both have moved is the first paid for a 1, and the second for a 0.
  for (int game = 0; game < 400; ++game) {
    std::array<float, 2> actions{};
    for (const int i : {0, 1}) {
      const auto seen = static_cast<float>(i);
      failures += tandem_agent_take_turns(agent.get(), &players[i], 1, &seen, 1, nullptr, 0,
                                          &actions[i], 1);
    }
    failures += tandem_agent_add_reward(agent.get(), players.data(), 1, actions[0]);
    failures += tandem_agent_add_reward(agent.get(), &players[1], 1, -actions[1]);
    failures += tandem_agent_finish(agent.get(), players.data(), 2);
    failures += tandem_agent_update(agent.get(), nullptr);
  }
  CHECK(failures == 0);
  Policy policy = through_a_file(agent.get());
  CHECK((policy.act(0).index() == 1 && policy.act(1).index() == 0));
  int open = 1;
  CHECK((tandem_agent_has_open_action(agent.get(), 9, &open) == TANDEM_OK && open == 0));
  check_fails(tandem_agent_add_reward(agent.get(), &players[1], 1, 1),
              "stream 9 has no open action");
  tandem_agent* other = nullptr;
  check_fails(tandem_agent_create(
                  R"({"algorithm": "ppo", "env": "ConnectFour-v0", "steps": 9, "self_play": {}})",
                  nullptr, &other),
              "need Tandem to run the game");
}

TEST_CASE("Through C a player is copied, as it plays and from its recording", "[c][imitation]") {
  const char* spaces =
      R"({"observation": {"type": "box", "shape": [1]}, "action": {"type": "discrete", "count": 2}})";
  const AgentHandle student = made(R"({"algorithm": "ppo", "network": {"hidden": [8]}})", spaces);
  const auto imitator_with = [&](const std::string& more) {
    tandem_agent* agent = nullptr;
    const std::string options = R"({"learning_rate": 0.05, "batch_size": 8, )" + more + "}";
    REQUIRE(tandem_imitator_create(student.get(), options.c_str(), &agent) == TANDEM_OK);
    return AgentHandle(agent, tandem_agent_destroy);
  };
  const ScratchFolder folder;
  const std::string path = (folder / "play.jsonl").generic_string();
  tandem_recording* recording = nullptr;
  REQUIRE(tandem_recording_create(path.c_str(), spaces, &recording) == TANDEM_OK);
  const AgentHandle live = imitator_with(R"("update_every": 1)");
  int failures = 0;
  for (int step = 0; step < 100; ++step) {
    const auto shown = static_cast<float>(step % 2);
    const float seen = 1 - 2 * shown;
    failures += tandem_recording_add(recording, &seen, 1, nullptr, 0, &shown, 1, 0, 0, 0, nullptr);
    failures += tandem_agent_demonstrate(live.get(), 0, &seen, 1, nullptr, 0, &shown, nullptr, 1);
    failures += tandem_agent_update(live.get(), nullptr);
  }
  const float illegal = 2;
  check_fails(
      tandem_recording_add(recording, &illegal, 1, nullptr, 0, &illegal, 1, 0, 0, 0, nullptr),
      "action");
  tandem_recording_destroy(recording);
  const AgentHandle later = imitator_with(R"("data": ")" + path + '"');
  for (int step = 0; step < 100; ++step) failures += tandem_agent_update(later.get(), nullptr);
  CHECK(failures == 0);
  for (const tandem_agent* agent : {live.get(), later.get()}) {
    Policy policy = through_a_file(agent);
    CHECK((policy.act(1).index() == 0 && policy.act(-1).index() == 1));
  }
}

TEST_CASE("Through C a policy samples as it does in C++", "[c]") {
  const Policy policy = Dqn({Box({1}), Discrete(3)}).policy();
  const std::vector<std::byte> file = policy.to_bytes();
  tandem_policy* handle = nullptr;
  tandem_state* state = nullptr;
  REQUIRE(tandem_policy_from_bytes(file.data(), file.size(), &handle) == TANDEM_OK);
  REQUIRE(tandem_state_create(handle, &state) == TANDEM_OK);
  std::size_t count = 0;
  int can_sample = 0;
  int has_value = 0;
  CHECK(tandem_policy_abilities(handle, &count, &can_sample, &has_value) == TANDEM_OK);
  CHECK((count == 3 && can_sample == 1 && has_value == 1));
  CHECK(tandem_state_set_sampling(state, 0.5, 9) == TANDEM_OK);
  check_fails(tandem_state_set_sampling(state, -1, 9), "the temperature is -1");

  Policy::State own;
  own.set_sampling({0.5, 9});
  ActionDetails details;
  const float seen = 1;
  float action = 0;
  float value = 0;
  std::vector<float> probabilities(3);
  const auto act = [&](std::size_t room) {
    return tandem_policy_act_in_detail(handle, state, &seen, 1, nullptr, 0, &action, 1,
                                       probabilities.data(), room, &value);
  };
  check_fails(act(2), "has 3 probabilities");
  for (int step = 0; step < 20; ++step) {
    CHECK(act(3) == TANDEM_OK);
    CHECK(action == policy.act(own, seen, {}, details)[0]);
  }
  CHECK((probabilities == details.probabilities && value == details.value));
  tandem_state_destroy(state);
  tandem_policy_destroy(handle);
}

TEST_CASE("Through C an agent does what it does in C++", "[c]") {
  const char* config = R"({"algorithm": "ppo", "rollout_steps": 9, "batch_size": 4, "epochs": 2})";
  const AgentHandle handle = made(
      config,
      R"({"observation": {"type": "box", "shape": [1]}, "action": {"type": "discrete", "count": 3}, "masked": true})");
  tandem_agent* c = handle.get();
  Agent agent = Config::parse(config).make_agent({Box({1}), Discrete(3), true});
  const std::array<std::int64_t, 2> streams{4, 2};
  const std::array<std::uint8_t, 6> masks{1, 0, 1, 0, 1, 1};
  const std::span mask = std::span(masks).first(3);
  for (int step = 0; step < 12; ++step) {
    const std::array seen{static_cast<float>(step), -1.0F};
    const std::array<std::uint8_t, 2> ends{static_cast<std::uint8_t>(step % 3 == 0),
                                           static_cast<std::uint8_t>(step % 4 == 0)};
    std::array<float, 2> actions{};
    REQUIRE(tandem_agent_act(c, 1, seen.data(), 1, mask.data(), 3, actions.data(), 1) == TANDEM_OK);
    CHECK(actions[0] == agent.act_for(1, seen[0], mask)[0]);
    REQUIRE(tandem_agent_observe(c, 1, step, &seen[1], 1, mask.data(), 3, ends[0], ends[1]) ==
            TANDEM_OK);
    agent.observe_for(1, {1.0 * step, seen[1], ends[0] != 0, ends[1] != 0, mask});
    REQUIRE(tandem_agent_act_batch(c, streams.data(), 2, seen.data(), 2, masks.data(), 6,
                                   actions.data(), 2) == TANDEM_OK);
    CHECK(distance(actions, agent.act_batch(streams, seen, masks)) == 0);
    REQUIRE(tandem_agent_observe_batch(c, streams.data(), 2, actions.data(), seen.data(), 2,
                                       masks.data(), 6, nullptr, ends.data()) == TANDEM_OK);
    agent.observe_batch(streams, {actions, seen, {}, ends, masks});
    int was_open = -1;
    REQUIRE(tandem_agent_discard(c, step % 7, &was_open) == TANDEM_OK);
    CHECK(was_open == (agent.discard(step % 7) ? 1 : 0));
    REQUIRE(tandem_agent_end(c, 4) == TANDEM_OK);
    agent.end(4);
    std::int64_t done = -1;
    REQUIRE(tandem_agent_update_within(c, 3, infinite, &done) == TANDEM_OK);
    CHECK(done == agent.update({.minibatches = 3}));
  }
  REQUIRE(tandem_agent_update(c, nullptr) == TANDEM_OK);
  agent.update();
  std::array<std::int64_t, 2> counts{};
  REQUIRE(tandem_agent_counts(c, counts.data(), &counts[1]) == TANDEM_OK);
  CHECK(counts == std::array<std::int64_t, 2>{36, agent.updates()});
  CHECK(agent.updates() > 0);
  double metric = 0;
  CHECK((tandem_agent_metric(c, "train/value_loss", &metric) == TANDEM_OK &&
         metric == agent.metrics().find("train/value_loss")));
  CHECK((tandem_agent_metric(c, "no such", &metric) == TANDEM_OK && std::isnan(metric)));
  CHECK(through_a_file(c).weights() == agent.policy().weights());
}

TEST_CASE("An agent is saved, loaded and started from a policy through C", "[c]") {
  const ScratchFolder folder;
  const std::string path = (folder / "agent").string();
  const AgentHandle first =
      made(R"({"algorithm": "sac", "env": "Pendulum-v1", "seed": 1})", nullptr);
  const AgentHandle second = made(R"({"algorithm": "sac", "env": "Pendulum-v1"})", nullptr);
  tandem_policy* policy = nullptr;
  REQUIRE(tandem_agent_policy(first.get(), &policy) == TANDEM_OK);
  CHECK(tandem_agent_start_from(second.get(), policy) == TANDEM_OK);
  tandem_policy_destroy(policy);
  CHECK(through_a_file(second.get()).weights() == through_a_file(first.get()).weights());

  const auto act = [](const AgentHandle& agent) {
    float action = 9;
    CHECK(tandem_agent_end_all(agent.get()) == TANDEM_OK);
    CHECK(tandem_agent_act(agent.get(), 5, std::array<float, 3>{}.data(), 3, nullptr, 0, &action,
                           1) == TANDEM_OK);
    return action;
  };
  act(first);
  REQUIRE(tandem_agent_save(first.get(), path.c_str(), 0) == TANDEM_OK);
  REQUIRE(tandem_agent_load(second.get(), path.c_str()) == TANDEM_OK);
  CHECK(act(second) == act(first));
  check_fails(tandem_agent_save(first.get(), path.c_str(), 2), "flags 2 are unknown");
  check_fails(tandem_agent_load(second.get(), "missing"), "No such file");
  check_fails(tandem_agent_save(first.get(), "no such folder/agent", 0), "cannot write",
              TANDEM_FAILED);
}

TEST_CASE("Every kind of space can be written as JSON", "[c]") {
  const char* config = R"({"algorithm": "ppo"})";
  const AgentHandle agent = made(config, R"({
      "observation": {"type": "dict", "fields": {
        "z": {"type": "image", "shape": [3]}, "lamps": {"type": "multi_binary", "shape": [2]},
        "arm": {"type": "dict", "fields": {"gear": {"type": "discrete", "count": 3, "start": -1}}}}},
      "Action": {"type": "dict", "Fields": {
        "push": {"type": "box", "shape": [2], "low": -1, "High": [2, "inf"]}, "pick": {"type": "multi_discrete", "counts": [2, 4]}}}})");
  const EnvironmentSpec expected{
      Dict({{"z", Image({3})},
            {"lamps", MultiBinary({2})},
            {"arm", Dict({{"gear", Discrete(3, -1)}})}}),
      Dict({{"push", Box({2}, {-1, -1}, {2, infinite})}, {"pick", MultiDiscrete({2, 4})}})};
  CHECK(through_a_file(agent.get()).spec() == expected);
  std::array<size_t, 3> sizes{};
  CHECK(tandem_agent_sizes(agent.get(), sizes.data(), &sizes[1], &sizes[2]) == TANDEM_OK);
  CHECK(sizes == std::array<size_t, 3>{6, 4, 0});

  tandem_agent* none = agent.get();
  const auto create = [&](const std::string& action) {
    return tandem_agent_create(
        config,
        (R"({"observation": {"type": "box", "shape": [1]}, "action": )" + action + "}").c_str(),
        &none);
  };
  check_fails(create(R"({"type": "discrete"})"), "spaces.action needs 'count'");
  check_fails(create(R"({"type": "box", "shape": [1], "hihg": 1})"), "Did you mean 'high'?");
  check_fails(create(R"({"type": "discreet"})"), "Did you mean 'discrete'?");
  check_fails(create(R"({"type": "dict", "fields": [1]})"), "must be an object");
  check_fails(create("3"), "must be an object");
  check_fails(create(""), "not valid JSON");
  CHECK(none == nullptr);
}

TEST_CASE("Failures cross into C as a status and a text for each thread", "[c]") {
  tandem_agent* none = nullptr;
  check_fails(tandem_agent_create(R"({"algorithm": "ppo", "gama": 1})", nullptr, &none),
              "Did you mean 'gamma'?");
  check_fails(tandem_agent_create(R"({"algorithm": "ppo"})", nullptr, &none), "give the spaces");
  check_fails(tandem_agent_create(nullptr, nullptr, &none), "the config is NULL");
  check_fails(tandem_agent_create("{}", nullptr, nullptr), "NULL");
  check_fails(tandem_agent_update(nullptr, nullptr), "the agent is NULL");
  tandem_agent_destroy(nullptr);
  std::string elsewhere = "unset";
  std::thread([&] { elsewhere = tandem_last_error(); }).join();
  CHECK(elsewhere.empty());

  const AgentHandle handle = made(
      R"({"algorithm": "ddpg", "env": "Pendulum-v1", "optimizer": "sgd", "learning_rate": 1e9, "warmup_steps": 2})",
      nullptr);
  tandem_agent* agent = handle.get();
  std::array<float, 3> seen{1, 0, 0};
  float action = 0;
  check_fails(tandem_agent_act(agent, 0, seen.data(), 2, nullptr, 0, &action, 1), "has 2 values");
  check_fails(tandem_agent_act(agent, 0, nullptr, 3, nullptr, 0, &action, 1),
              "the observation is NULL");
  check_fails(tandem_agent_act(agent, 0, seen.data(), 3, nullptr, 0, &action, 0), "room for 0");
  std::atomic<int> errors = 0;
  tandem_agent_set_log(
      agent,
      [](void* user, tandem_log_level level, const char*) {
        *static_cast<std::atomic<int>*>(user) += level == TANDEM_LOG_ERROR ? 1 : 0;
      },
      &errors);
  REQUIRE(tandem_agent_start_background(agent) == TANDEM_OK);
  check_fails(tandem_agent_start_background(agent), "already");
  tandem_status status = TANDEM_OK;
  while ((status = tandem_agent_act(agent, 0, seen.data(), 3, nullptr, 0, &action, 1)) == TANDEM_OK)
    tandem_agent_observe(agent, 0, 1000, seen.data(), 3, nullptr, 0, 0, 0);
  check_fails(status, "not finite", TANDEM_DIVERGED);
  while (errors == 0) std::this_thread::yield();
  tandem_agent_stop_background(agent);
  CHECK(tandem_agent_stop_background(agent) == TANDEM_OK);
}

TEST_CASE("A policy runs through C", "[c]") {
  Policy expected = Td3(Pendulum::spec(), {.history_len = 2}).policy();
  const std::vector<std::byte> file = expected.to_bytes();
  tandem_policy* policy = nullptr;
  tandem_state* state = nullptr;
  check_fails(tandem_policy_load("no such policy", &policy), "cannot read no such policy");
  check_fails(tandem_policy_from_bytes(file.data(), 20, &policy), "shortened");
  REQUIRE(tandem_policy_from_bytes(file.data(), file.size(), &policy) == TANDEM_OK);
  REQUIRE(tandem_state_create(policy, &state) == TANDEM_OK);
  size_t size = 0;
  CHECK((tandem_policy_sizes(policy, &size, nullptr, nullptr) == TANDEM_OK && size == 3));
  float action = 0;
  for (int step = 0; step < 4; ++step) {
    const std::array seen{1.0F, 0.0F, static_cast<float>(step)};
    if (step == 2 && tandem_state_reset(state) == TANDEM_OK) expected.reset();
    CHECK(tandem_policy_act(policy, state, seen.data(), 3, nullptr, 0, &action, 1) == TANDEM_OK);
    CHECK(action == expected.act(seen)[0]);
  }
  check_fails(tandem_policy_act(policy, state, &action, 1, nullptr, 0, &action, 1), "has 1 values");
  const float most = std::numeric_limits<float>::max();
  Weights huge = expected.weights();
  for (auto& entry : huge) std::ranges::fill(entry.second.values, most);
  const std::vector<std::byte> huge_file = expected.with_weights(huge).to_bytes();
  tandem_policy* overflowing = nullptr;
  REQUIRE(tandem_policy_from_bytes(huge_file.data(), huge_file.size(), &overflowing) == TANDEM_OK);
  check_fails(tandem_policy_act(overflowing, state, std::array{1.0F, 1.0F, 1.0F}.data(), 3, nullptr,
                                0, &action, 1),
              "not finite", TANDEM_DIVERGED);
  tandem_policy_destroy(overflowing);
  check_fails(tandem_policy_save(policy, "no such folder/policy"), "cannot write", TANDEM_FAILED);
  tandem_policy_destroy(policy);
  tandem_state_destroy(state);
}

}  // namespace tandem::test
