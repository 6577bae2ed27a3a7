/* A program written against version 1 of the C interface. Its argument is
 * runs/sac/policy.safetensors. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tandem/c.h>

static void expect_at(int line, int holds) {
  if (holds) return;
  printf("failed at line %d; the last error is: %s\n", line, tandem_last_error());
  exit(1);
}
#define EXPECT(holds) expect_at(__LINE__, holds)
#define SUCCEEDS(call) EXPECT((call) == TANDEM_OK)

static void ignore(void* user, tandem_log_level level, const char* message) {
  EXPECT(user == NULL && level <= TANDEM_LOG_ERROR && message != NULL);
}

static void trains(void) {
  const char* config = "{\"algorithm\": \"dqn\", \"warmup_steps\": 1, \"batch_size\": 2}";
  const char* spaces =
      "{\"observation\": {\"type\": \"box\", \"shape\": [1], \"low\": -1, \"high\": [1]},"
      " \"action\": {\"type\": \"discrete\", \"count\": 2, \"start\": 5}, \"masked\": true}";
  const float seen[2] = {0.5F, -0.5F};
  const uint8_t masks[4] = {0, 1, 1, 0};
  const int64_t streams[2] = {3, 4};
  float actions[2];
  size_t sizes[3];
  int64_t counts[2];
  double loss = -1;
  tandem_agent* agent = NULL;
  tandem_policy* policy = NULL;

  EXPECT(tandem_agent_create("{}", spaces, &agent) == TANDEM_BAD_INPUT && agent == NULL);
  SUCCEEDS(tandem_agent_create(config, spaces, &agent));
  SUCCEEDS(tandem_agent_sizes(agent, sizes, sizes + 1, sizes + 2));
  EXPECT(sizes[0] == 1 && sizes[1] == 1 && sizes[2] == 2);
  SUCCEEDS(tandem_agent_set_log(agent, ignore, NULL));
  SUCCEEDS(tandem_agent_policy(agent, &policy));
  SUCCEEDS(tandem_agent_start_from(agent, policy));
  SUCCEEDS(tandem_policy_save(policy, "v1-c-policy.safetensors"));

  SUCCEEDS(tandem_agent_act(agent, 0, seen, 1, masks, 2, actions, 1));
  SUCCEEDS(tandem_agent_observe(agent, 0, 1.0, seen, 1, masks, 2, 0, 0));
  SUCCEEDS(tandem_agent_act_batch(agent, streams, 2, seen, 2, masks, 4, actions, 2));
  EXPECT(actions[0] == 6 && actions[1] == 5);
  SUCCEEDS(tandem_agent_observe_batch(agent, streams, 2, seen, seen, 2, masks, 4, NULL, masks));
  SUCCEEDS(tandem_agent_update_within(agent, 1, 9.0, counts));
  SUCCEEDS(tandem_agent_update(agent, counts + 1));
  EXPECT(counts[0] == 1 && counts[1] == 1);
  SUCCEEDS(tandem_agent_metric(agent, "train/loss", &loss));
  EXPECT(loss >= 0);

  SUCCEEDS(tandem_agent_start_background(agent));
  SUCCEEDS(tandem_agent_end(agent, 0));
  SUCCEEDS(tandem_agent_stop_background(agent));
  SUCCEEDS(tandem_agent_save(agent, "v1-c-agent.safetensors", TANDEM_SAVE_WITHOUT_REPLAY));
  SUCCEEDS(tandem_agent_load(agent, "v1-c-agent.safetensors"));
  SUCCEEDS(tandem_agent_end_all(agent));
  SUCCEEDS(tandem_agent_counts(agent, counts, counts + 1));
  EXPECT(counts[0] == 3 && counts[1] == 2);
  tandem_policy_destroy(policy);
  tandem_agent_destroy(agent);
}

static void acts(const char* path) {
  const float seen[3] = {-1.46F, 1.39F, 1.06F};
  float action = 9;
  size_t size = 0;
  tandem_policy* policy = NULL;
  tandem_state* state = NULL;

  EXPECT(tandem_policy_from_bytes("none", 4, &policy) == TANDEM_BAD_INPUT);
  SUCCEEDS(tandem_policy_load(path, &policy));
  SUCCEEDS(tandem_policy_sizes(policy, &size, NULL, NULL));
  SUCCEEDS(tandem_state_create(policy, &state));
  SUCCEEDS(tandem_state_reset(state));
  SUCCEEDS(tandem_policy_act(policy, state, seen, size, NULL, 0, &action, 1));
  EXPECT(action > -0.4686F && action < -0.4685F);
  tandem_state_destroy(state);
  tandem_policy_destroy(policy);
}

int main(int argc, char** argv) {
  /* Other languages copy these numbers. */
  const tandem_status statuses[] = {TANDEM_OK, TANDEM_FAILED, TANDEM_BAD_INPUT, TANDEM_DIVERGED,
                                    TANDEM_OUT_OF_MEMORY};
  for (int i = 0; i < 5; ++i) EXPECT(statuses[i] == i);
  EXPECT(argc == 2 && strchr(tandem_version(), '.') != NULL);
  trains();
  acts(argv[1]);
  return 0;
}
