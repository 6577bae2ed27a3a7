#pragma once

#include <cstdlib>

#include "support/scenery.hpp"
#include "support/testing.hpp"

#ifndef _WIN32  // These start a C compiler through a POSIX shell.
namespace tandem::test {

/// Reads records of floats: whether an episode starts, the observation, the mask. Writes the status
/// and the action for each.
inline constexpr std::string_view c_driver = R"(
#include "p.h"
#include "p.h"
#include <stdio.h>
int main(void) {
  static float in[1 + P_OBSERVATION_SIZE + P_MASK_SIZE], out[1 + P_ACTION_SIZE];
  static p_state state;
  unsigned char mask[P_MASK_SIZE + 1];
  int i;
  while (fread(in, sizeof in, 1, stdin) == 1) {
    if (in[0] != 0) p_reset(&state);
    for (i = 0; i < P_MASK_SIZE; ++i) mask[i] = in[1 + P_OBSERVATION_SIZE + i] != 0;
    out[0] = (float)p_act(&state, in + 1, mask, out + 1);
    fwrite(out, sizeof out, 1, stdout);
  }
  return p_self_test();
}
)";

inline bool succeeds_in(const ScratchFolder& folder, const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  return std::system(detail::text("cd '", (folder / "").string(), "' && ", command).c_str()) == 0;
}

/// Empty if the self-test fails. No maths library is linked.
inline std::vector<float> run_in_c(const std::string& header, const std::vector<float>& input,
                                   const std::string& flags = "-O1",
                                   std::string_view driver = c_driver) {
  const ScratchFolder folder;
  std::ofstream(folder / "p.h") << header;
  std::ofstream(folder / "main.c") << driver;
  std::ofstream(folder / "in", std::ios::binary)
      .write(reinterpret_cast<const char*>(input.data()),
             std::ssize(std::as_bytes(std::span(input))));
  REQUIRE(succeeds_in(folder, "'" TANDEM_C_COMPILER
                              "' -std=c99 -pedantic-errors -Wall -Wextra -Wconversion "
                              "-Wdouble-promotion -Wshadow -Wno-type-limits -Werror main.c " +
                                  flags));
  if (!succeeds_in(folder, "./a.out <in >out")) return {};
  const std::string bytes = contents(folder / "out");
  std::vector<float> output(bytes.size() / sizeof(float));
  std::memcpy(output.data(), bytes.data(), bytes.size());
  return output;
}

inline void check_export(const Policy& policy, const std::string& flags = "-O1") {
  Scenery world{policy.spec()};
  std::vector<float> input;
  std::vector<float> expected;
  std::vector<float> action(policy.spec().action.size());
  Policy::State state;
  for (int step = 0; step < 200; ++step) {
    const bool starts = world.next().terminated;
    if (starts) state.reset();
    if (step % 5 == 2)
      world.observation[step / 15 % world.observation.size()] =
          std::array{not_a_number, infinite, -infinite}.at(step / 5 % 3);
    if (step % 50 == 30) world.observation.front() = 0.5;
    const bool no_choice = step % 50 == 40 && policy.spec().masked;
    if (no_choice) world.mask.assign(world.mask.size(), 0);
    input.push_back(starts ? 1 : 0);
    for (const auto* part : {&world.observation, &world.mask})
      input.insert(input.end(), part->begin(), part->end());
    const bool acted =
        static_cast<bool>(policy.try_act(state, world.observation, action, world.mask));
    expected.push_back(acted ? 0.0F : 1.0F + static_cast<float>(no_choice));
    expected.insert(expected.end(), action.begin(), action.end());
  }
  CHECK(distance(run_in_c(export_header(policy, {"p"}), input, flags), expected) < 1e-5);
}

}  // namespace tandem::test
#endif
