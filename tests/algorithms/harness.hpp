#pragma once

#include "algorithms/agent_core.hpp"
#include "support/testing.hpp"

namespace tandem::test {

template <class L>
L& learner_of(Agent& agent) {
  return dynamic_cast<L&>(detail::core_of(agent).learner());
}

/// An algorithm at a size that learns within a hundred steps.
struct SmallAlgorithm {
  std::string name;
  bool discrete;
  bool continuous;
  std::vector<std::string> settings;

  Config config(std::vector<std::string> more = {}) const {
    more.insert(more.begin(), settings.begin(), settings.end());
    return Config::parse(
        detail::text(R"({"algorithm": ")", name, R"(", "network": {"hidden": [8]}})"), more,
        registry());
  }
  /// Whichever kind of action it takes.
  Space action() const { return continuous ? Space(Box({1}, -1, 1)) : Discrete(2); }
};

inline std::vector<SmallAlgorithm> small_algorithms() {
  const std::vector<std::string> replay{"warmup_steps=16", "batch_size=8", "replay.capacity=1000"};
  return {
      {"dqn", true, false, replay},
      {"ddpg", false, true, replay},
      {"ppo", true, true, {"rollout_steps=32", "batch_size=16", "epochs=3", "learning_rate=0.01"}},
      {"impala", true, true, {"unroll_steps=4", "batch_size=8", "learning_rate=0.01"}}};
}

template <class B>
std::string backend_setting() {
  return detail::text("backend=", B::name);
}

inline bool all_finite(const Weights& weights) {
  return std::ranges::all_of(flat(weights), [](float value) { return std::isfinite(value); });
}

}  // namespace tandem::test
