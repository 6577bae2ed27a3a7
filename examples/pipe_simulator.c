/* A simulator that Tandem trains through its pipe protocol, and that links nothing of Tandem's:
 *
 *     tandem train ppo-cartpole --set 'env={"command": ["build/bin/example_pipe_simulator"]}'
 *
 * The task is to walk to 0 and stay there. The protocol is little-endian, as this machine must be.
 */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

enum { start = 1, reset = 2, step = 3, most_copies = 1024 };

static float positions[most_copies];
static int steps[most_copies];

static void reply(uint32_t status, const void* payload, size_t size) {
  const uint32_t head[2] = {status, (uint32_t)size};
  const int written = fwrite("\0TDM", 4, 1, stdout) == 1 &&
                      fwrite(head, sizeof head, 1, stdout) == 1 &&
                      fwrite(payload, size, 1, stdout) == 1 && fwrite("\0TDM", 4, 1, stdout) == 1;
  if (!written || fflush(stdout) != 0) exit(1);
}

static void answer_start(const char* json) {
  static const char spaces[] =
      "{\"observation\": {\"type\": \"box\", \"shape\": [1]}, \"action\": {\"type\": \"discrete\", "
      "\"count\": 2}}";
  static const char refusal[] = "it holds at most 1024 copies";
  if (strtol(strstr(json, "\"copies\":") + strlen("\"copies\":"), NULL, 10) > most_copies) {
    reply(1, refusal, strlen(refusal));
  } else {
    reply(0, spaces, strlen(spaces));
  }
}

static void answer_reset(uint64_t copy, uint64_t seed) {
  positions[copy] = (float)(seed % 2001) / 1000 - 1;
  steps[copy] = 0;
  reply(0, &positions[copy], sizeof(float));
}

static void answer_step(const float* actions, size_t copies) {
  static float out[4 * most_copies];
  for (size_t i = 0; i < copies; ++i) {
    positions[i] += actions[i] == 1 ? 0.1F : -0.1F;
    const float distance = positions[i] < 0 ? -positions[i] : positions[i];
    out[i] = positions[i];                          /* The observation. */
    out[copies + i] = -distance;                    /* The reward. */
    out[2 * copies + i] = 0;                        /* Terminated. */
    out[3 * copies + i] = ++steps[i] == 50 ? 1 : 0; /* Truncated. */
  }
  reply(0, out, 4 * copies * sizeof(float));
}

int main(void) {
  static const char unknown[] = "unknown request";
  static union {
    char json[sizeof(float) * most_copies + 1];
    uint64_t integers[2];
    float actions[most_copies];
  } request;
  uint32_t head[2]; /* The kind and the size. */
#ifdef _WIN32       /* Or it would treat the bytes as text. */
  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(_fileno(stdout), _O_BINARY);
#endif
  while (fread(head, sizeof head, 1, stdin) == 1) {
    if (head[1] >= sizeof request.json || fread(&request, 1, head[1], stdin) != head[1]) return 1;
    request.json[head[1]] = '\0';
    if (head[0] == start) answer_start(request.json);
    if (head[0] == reset) answer_reset(request.integers[0], request.integers[1]);
    if (head[0] == step) answer_step(request.actions, head[1] / sizeof(float));
    if (head[0] < start || head[0] > step) reply(1, unknown, strlen(unknown));
  }
  return 0;
}
