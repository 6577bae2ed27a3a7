#pragma once

#include "agent/agent_core.hpp"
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
      {"td3", false, true, replay},
      {"sac", false, true, replay},
      {"es", true, true, {"population=6"}},
      {"ppo", true, true, {"rollout_steps=32", "batch_size=16", "epochs=3", "learning_rate=0.01"}},
      {"impala", true, true, {"unroll_steps=4", "batch_size=8", "learning_rate=0.01"}}};
}

template <class B>
std::string backend_setting() {
  return detail::text("backend=", B::name);
}

/// Plays an agent's learner deterministically through a collector, as its trainer would act with no
/// exploration.
class GreedyTrainer {
 public:
  explicit GreedyTrainer(Agent& agent)
      : spec_(agent.spec()),
        actor_(detail::core_of(agent).learner().actor()),
        collector_(actor_, greedy(agent), 9) {}

  Action act(const Values& observation, const Values& mask) {
    Action action(spec_.action);
    collector_.act(actor_, std::array{detail::ActRequest{0, observation, mask}}, 0,
                   {action.data(), 1, spec_.action.size()});
    return action;
  }
  void observe(const Outcome& outcome) {
    collector_.observe(std::array{detail::StepReport::of(0, outcome)}, ignored_);
  }

 private:
  struct Greedy final : detail::Exploration {
    void choose(detail::Actor& actor, const detail::Decisions& batch, Random& /*random*/) override {
      actor.heads().mode(actor.outputs(batch.observations, batch.states).row(0),
                         actor.layout().mask(batch.observations.row(0)), batch.records.row(0));
    }
  };
  static detail::SamplerSpec greedy(Agent& agent) {
    detail::SamplerSpec recipe = detail::core_of(agent).recipe();
    recipe.explorer = [] { return std::make_unique<Greedy>(); };
    return recipe;
  }

  EnvironmentSpec spec_;
  detail::Actor& actor_;
  detail::Collector collector_;
  detail::Rollout ignored_;
};

inline bool all_finite(const Weights& weights) {
  return std::ranges::all_of(flat(weights), [](float value) { return std::isfinite(value); });
}

}  // namespace tandem::test
