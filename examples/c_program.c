/* Tandem from C: learns to steer a point to the origin, saves the policy, loads it and runs it.
 *
 *     cc c_program.c $(pkg-config --cflags --libs tandem) */

#include <stdio.h>
#include <stdlib.h>
#include <tandem/c.h>

static const char config[] = "{\"algorithm\": \"td3\", \"gamma\": 0.9, \"warmup_steps\": 500}";
static const char spaces[] =
    "{\"observation\": {\"type\": \"box\", \"shape\": [1]},"
    " \"action\": {\"type\": \"box\", \"shape\": [1], \"low\": -0.2, \"high\": 0.2}}";
static const char path[] = "point.safetensors";
static const int episode_steps = 20;

static void must(tandem_status status) {
  if (status == TANDEM_OK) return;
  (void)fprintf(stderr, "error: %s\n", tandem_last_error());
  exit(1);
}

static void learn(void) {
  tandem_agent* agent = NULL;
  tandem_policy* policy = NULL;
  must(tandem_agent_create(config, spaces, &agent));
  for (int episode = 0; episode < 200; ++episode) {
    float position = (float)(episode % 21 - 10) / 10;
    for (int step = 1; step <= episode_steps; ++step) {
      float push = 0;
      must(tandem_agent_act(agent, 0, &position, 1, NULL, 0, &push, 1));
      position += push;
      const double reward = position < 0 ? position : -position;
      must(tandem_agent_observe(agent, 0, reward, &position, 1, NULL, 0, 0, step == episode_steps));
      must(tandem_agent_update(agent, NULL));
    }
  }
  must(tandem_agent_policy(agent, &policy));
  must(tandem_policy_save(policy, path));
  tandem_policy_destroy(policy);
  tandem_agent_destroy(agent);
}

int main(void) {
  tandem_policy* policy = NULL;
  tandem_state* state = NULL;
  float position = 0.9F;
  learn();

  must(tandem_policy_load(path, &policy));
  must(tandem_state_create(policy, &state));
  for (int step = 0; step < episode_steps; ++step) {
    float push = 0;
    must(tandem_policy_act(policy, state, &position, 1, NULL, 0, &push, 1));
    position += push;
  }
  tandem_state_destroy(state);
  tandem_policy_destroy(policy);
  printf("From 0.9 the policy steers to %.3f.\n", position);
  return position > -0.15F && position < 0.15F ? 0 : 1;
}
