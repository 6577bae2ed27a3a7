#pragma once

#include "support/scenery.hpp"
#include "support/testing.hpp"
#include "support/walk.hpp"

namespace tandem::test {

/// An untrained agent of each kind that can sample, whose outputs differ enough to matter.
inline std::vector<Agent> sampling_agents() {
  const Space moves = MultiDiscrete({3, 2});
  const Space bounded = Box({2}, {0, -0.2}, {5, 0.8});
  std::vector<Agent> agents;
  const auto add = [&](const char* name, const Space& action, std::vector<std::string> settings) {
    settings.insert(settings.end(), {"network.output_scale=2", "warmup_steps=0"});
    if (std::string_view(name) == "ppo") settings.pop_back();
    agents.push_back(
        small_algorithm(name).config(settings).make_agent({Box({3}), action, action.named()}));
  };
  const Space discrete = Dict({{"fire", MultiBinary()}, {"move", moves}});
  add("ppo", Dict({{"fire", MultiBinary()}, {"move", moves}, {"aim", bounded}, {"free", Box({1})}}),
      {"shared_trunk=true", "distribution.initial_deviation=0.3"});
  add("ppo", bounded, {"distribution=squashed_gaussian"});
  add("ppo", bounded, {"distribution=gaussian"});
  add("sac", bounded, {});
  add("dqn", discrete, {});
  add("dqn", discrete, {"dueling=true"});
  add("dqn", discrete, {"quantiles=3"});
  return agents;
}

}  // namespace tandem::test
