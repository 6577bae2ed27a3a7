// c_file CC: one action of the exported C file at -O2, against one of tandem::policy. Run it in a
// scratch folder, with TANDEM_KERNELS=baseline. It fails if the C takes over four times as long.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <tandem/tandem.hpp>
#include <vector>

#include "timing.hpp"

namespace {

using namespace tandem;

/// Prints the least seconds an action, of runs that have as many as its argument says.
constexpr const char* c_timer = R"(
  #include <stdio.h>
  #include <stdlib.h>
  #include <time.h>
  #include "p.h"
int main(int argc, char **argv) {
  static p_state state;
  static float observation[P_OBSERVATION_SIZE], action[P_ACTION_SIZE];
  static volatile float sink;
  const long count = atol(argv[argc - 1]);
  double best = 1;
  long run, i;
  for (i = 0; i < P_OBSERVATION_SIZE; ++i) observation[i] = (float)(i % 3);
  for (run = 0; run < 20; ++run) {
    const clock_t start = clock();
    double each;
    for (i = 0; i < count; ++i) {
      observation[0] = (float)(i % 2);
      if (p_act(&state, observation, 0, action) != 0) return 1;
      sink = action[0];
    }
    each = (double)(clock() - start) / CLOCKS_PER_SEC / (double)count;
    best = each < best ? each : best;
  }
  printf("%g", best);
  return p_self_test();
}
)";

struct Case {
  const char* name;
  Space observation;
  const char* network;
  std::int64_t count;
};

double ratio_of(const Case& one, const std::string& compiler) {
  const std::vector<std::string> settings{"algorithm=ppo", std::string("network=") + one.network};
  Policy policy = Config::parse("{}", settings).make_agent({one.observation, Discrete(4)}).policy();
  std::ofstream("p.h") << export_header(policy, {"p"});
  std::ofstream("main.c") << c_timer;
  const std::string command = compiler + " -std=c99 -O2 main.c -o timer && ./timer " +
                              std::to_string(one.count) + " >seconds";
  double in_c = 0;
  // NOLINTNEXTLINE(bugprone-command-processor)
  if (std::system(command.c_str()) != 0 || !(std::ifstream("seconds") >> in_c))
    throw Error("the C file failed");

  std::vector<float> observation(one.observation.size());
  for (std::size_t i = 0; i < observation.size(); ++i) observation[i] = static_cast<float>(i % 3);
  benchmark::BestTime library;
  for (int run = 0; run < 20; ++run) {
    library.run(one.count, [&](std::int64_t i) {
      observation[0] = static_cast<float>(i % 2);
      policy.act(observation);
    });
  }
  std::printf("| %s | %.1f µs | %.1f µs | %.1f |\n", one.name, 1e6 * library.seconds, 1e6 * in_c,
              in_c / library.seconds);
  return in_c / library.seconds;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<Case> cases{
      {"64-64, tanh", Box({4}), "{}", 5000},
      {"256-256, GELU", Box({48}), R"({"hidden": [256, 256], "activation": "gelu"})", 500},
      {"128, LSTM of 128", Box({118}),
       R"({"hidden": [128], "activation": "relu", "recurrent": {"size": 128}})", 300},
      {"4x10x10, a convolution, GRU of 64", Image({4, 10, 10}),
       R"({"hidden": [128], "activation": "relu", "embedder": {"layers": [{"size": 16, "kernel": 3}]}, "recurrent": "gru"})",
       300},
      {"4x84x84, `medium`", Image({4, 84, 84}), R"({"hidden": [512], "activation": "relu"})", 5},
      {"3x32x32, `impala`", Image({3, 32, 32}), R"({"activation": "relu", "embedder": "impala"})",
       5},
      {"16 entities, attention", Box({16, 6}),
       R"({"activation": "relu", "embedder": {"layers": [32], "entities": {"attention": 1}}})",
       100}};
  std::puts("| Network | `Policy::act` | The C file | Ratio |");
  double worst = 0;
  for (const Case& one : cases) worst = std::max(worst, ratio_of(one, argc > 1 ? argv[1] : "cc"));
  return worst <= 4 ? 0 : 1;
}
