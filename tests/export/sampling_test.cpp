#include "support/sampling.hpp"

#include "support/exported_c.hpp"

#ifndef _WIN32
namespace tandem::test {
namespace {

/// Reads records of the temperature, the observation and the mask. Writes the status, the action,
/// the probabilities and the value for each.
constexpr std::string_view sampling_driver = R"(
#include "p.h"
#include <stdio.h>
int main(void) {
  static float in[1 + P_OBSERVATION_SIZE + P_MASK_SIZE], out[1 + P_ACTION_SIZE];
  static p_state state;
  static p_sampling sampling;
  unsigned char mask[P_MASK_SIZE + 1];
  int i;
  sampling.seed = 77;
  while (fread(in, sizeof in, 1, stdin) == 1) {
    sampling.temperature = in[0];
    for (i = 0; i < P_MASK_SIZE; ++i) mask[i] = in[1 + P_OBSERVATION_SIZE + i] != 0;
    out[0] = (float)p_sample(&state, in + 1, mask, &sampling, out + 1);
    fwrite(out, sizeof out, 1, stdout);
    fwrite(sampling.probabilities, sizeof(float), P_PROBABILITY_COUNT, stdout);
    fwrite(&sampling.value, sizeof(float), 1, stdout);
  }
  return p_self_test();
}
)";

}  // namespace

TEST_CASE("With one seed, the C file draws what the policy draws", "[export]") {
  constexpr int steps = 200;
  for (const Agent& agent : sampling_agents()) {
    const Policy policy = agent.policy();
    for (const float temperature : {0.0F, 0.001F, 0.7F, 20.0F}) {
      INFO(detail::describe(policy.spec().action) << " at " << temperature);
      Scenery world{policy.spec()};
      Policy::State state;
      state.set_sampling({temperature, 77});
      std::vector<float> input;
      std::vector<std::vector<float>> expected;
      for (int step = 0; step < steps; ++step) {
        world.next();
        input.push_back(temperature);
        for (const auto* part : {&world.observation, &world.mask})
          input.insert(input.end(), part->begin(), part->end());
        ActionDetails details;
        const Action action = policy.act(state, world.observation, world.mask, details);
        REQUIRE(world.allows(action));
        std::vector<float>& row = expected.emplace_back(1);
        row.insert(row.end(), action.begin(), action.end());
        row.insert(row.end(), details.probabilities.begin(), details.probabilities.end());
        row.push_back(details.value.value_or(0));
      }
      const std::vector<float> got =
          run_in_c(export_header(policy, {"p"}), input, temperature == 20 ? "-Ofast" : "-O0",
                   sampling_driver);
      REQUIRE(got.size() == steps * expected.front().size());
      // Rounding may tip a rare choice or rejection the other way.
      int differing = 0;
      for (std::size_t step = 0; step < steps; ++step) {
        const std::size_t width = expected[step].size();
        differing +=
            distance(std::span(got).subspan(step * width, width), expected[step]) > 2e-4 ? 1 : 0;
      }
      CHECK(differing <= 2);
    }
  }
}

TEST_CASE("The C file refuses a bad temperature, and any for a policy that cannot sample",
          "[export]") {
  const auto statuses = [](const Policy& policy) {
    std::vector<float> input;
    for (const float temperature : {0.0F, 1.0F, -1.0F, not_a_number})
      input.insert(input.end(), {temperature, 1, 0, 0});
    const std::vector<float> got =
        run_in_c(export_header(policy, {"p"}), input, "-Ofast", sampling_driver);
    return std::array{got.at(0), got.at(3), got.at(6), got.at(9)};
  };
  CHECK(statuses(Sac(Pendulum::spec()).policy()) == std::array<float, 4>{0, 0, 4, 4});
  CHECK(statuses(Td3(Pendulum::spec()).policy()) == std::array<float, 4>{0, 4, 4, 4});
  CHECK_REFUSED("cannot sample",
                export_onnx(Td3(Pendulum::spec()).policy(), {.distribution = true}));
}

TEST_CASE("With its channels last, an image gives what its transpose gives with them first",
          "[export]") {
  constexpr Index frames = 2;
  constexpr Index height = 5;
  constexpr Index width = 4;
  constexpr Index channels = 3;
  const auto space_of = [](const Shape& shape, Channels layout) {
    return Dict({{"bytes", Image(shape)}, {"speed", Box({1})}, {"reals", Box(shape)}})
        .with_channels(layout);
  };
  const Config config = small_algorithm("ppo").config(
      {"normalize_observations=true", "history_len=2", "network.output_scale=1"});
  Agent last =
      config.make_agent({space_of({frames, height, width, channels}, Channels::last), Box({2})});
  Weights weights = last.policy().weights();
  shake(weights);
  CHECK(weights.at("embedders.reals.0.weight").shape == Shape{16, 2 * frames * channels, 3, 3});
  Policy takes_last = Policy::from_bytes(last.policy().with_weights(weights).to_bytes());
  Policy takes_first =
      config.make_agent({space_of({frames * channels, height, width}, Channels::first), Box({2})})
          .policy()
          .with_weights(weights);

  Scenery world{last.spec()};
  for (int step = 0; step < 3; ++step) {
    world.next();
    std::vector<float> transposed = world.observation;
    constexpr Index size = frames * height * width * channels;
    for (Index i = 0; i < size; ++i) {
      const Index frame = i / (size / frames);
      const Index to =
          (frame * channels + i % channels) * height * width + i / channels % (height * width);
      for (const Index field : {Index{0}, size + 1})
        transposed[field + to] = world.observation[field + i];
    }
    CHECK(distance(takes_last.act(world.observation), takes_first.act(transposed)) == 0);
  }
  check_export(takes_last);
  CHECK_REFUSED("with channels last", evaluate(takes_last, Pendulum()));
  CHECK_REFUSED("three or four axes", Box({3}).with_channels(Channels::last));
  CHECK_REFUSED(
      "the same with_channels()",
      Dict({{"a", Image({3, 3, 3}).with_channels(Channels::last)}, {"b", Image({3, 3, 3})}}));
}

}  // namespace tandem::test
#endif
