/* A program written against what version 2 added to the C interface. */

#include <stdio.h>
#include <stdlib.h>
#include <tandem/c.h>

static void expect_at(int line, int holds) {
  if (holds) return;
  printf("failed at line %d; the last error is: %s\n", line, tandem_last_error());
  exit(1);
}
#define EXPECT(holds) expect_at(__LINE__, holds)
#define SUCCEEDS(call) EXPECT((call) == TANDEM_OK)

static const char spaces[] =
    "{\"observation\": {\"type\": \"box\", \"shape\": [1]},"
    " \"action\": {\"type\": \"discrete\", \"count\": 2}, \"masked\": true}";
static const float seen[2] = {0.5F, -0.5F};
static const uint8_t masks[4] = {0, 1, 1, 1};
static const int64_t players[2] = {3, 4};

static void plays(tandem_agent* agent) {
  float actions[2];
  int open = 0;
  SUCCEEDS(tandem_agent_take_turns(agent, players, 2, seen, 2, masks, 4, actions, 2));
  SUCCEEDS(tandem_agent_has_open_action(agent, 3, &open));
  EXPECT(open == 1 && actions[0] == 1);
  SUCCEEDS(tandem_agent_add_reward(agent, players, 2, 1.0));
  SUCCEEDS(tandem_agent_discard(agent, 4, &open));
  SUCCEEDS(tandem_agent_finish(agent, players, 1));
  EXPECT(open == 1 && tandem_agent_add_reward(agent, players, 1, 1.0) == TANDEM_BAD_INPUT);
}

static void imitates(const tandem_agent* student) {
  const char* file = "v2-c-shown.jsonl";
  const float shown = 1;
  float own = 0;
  int64_t updates = 0;
  tandem_recording* recording = NULL;
  tandem_agent* imitator = NULL;
  (void)remove(file);
  SUCCEEDS(tandem_recording_create(file, spaces, &recording));
  for (int step = 0; step < 20; ++step)
    SUCCEEDS(tandem_recording_add(recording, seen, 1, masks, 2, &shown, 1, 1.0, 0, 1, seen));
  tandem_recording_destroy(recording);
  SUCCEEDS(tandem_imitator_create(student, "{\"data\": \"v2-c-shown.jsonl\"}", &imitator));
  SUCCEEDS(tandem_agent_update(imitator, &updates));
  EXPECT(updates == 1);
  tandem_agent_destroy(imitator);

  SUCCEEDS(tandem_imitator_create(student, NULL, &imitator));
  SUCCEEDS(tandem_agent_demonstrate(imitator, 0, seen, 1, masks, 2, &shown, &own, 1));
  EXPECT(own == 1);
  tandem_agent_destroy(imitator);
}

static void samples(const tandem_agent* agent) {
  tandem_policy* policy = NULL;
  tandem_state* state = NULL;
  size_t count = 0;
  int able[2];
  float action = 0;
  float probabilities[2];
  float value = 0;
  SUCCEEDS(tandem_agent_policy(agent, &policy));
  SUCCEEDS(tandem_policy_abilities(policy, &count, able, able + 1));
  EXPECT(count == 2 && able[0] == 1 && able[1] == 0);
  SUCCEEDS(tandem_state_create(policy, &state));
  SUCCEEDS(tandem_state_set_sampling(state, 1.0, 7));
  SUCCEEDS(tandem_policy_act_in_detail(policy, state, seen, 1, masks, 2, &action, 1, probabilities,
                                       2, &value));
  EXPECT(action == 1 && probabilities[1] > 0.999F);
  tandem_state_destroy(state);
  tandem_policy_destroy(policy);
}

int main(void) {
  tandem_agent* agent = NULL;
  SUCCEEDS(tandem_agent_create("{\"algorithm\": \"ppo\"}", spaces, &agent));
  plays(agent);
  imitates(agent);
  samples(agent);
  tandem_agent_destroy(agent);
  return 0;
}
