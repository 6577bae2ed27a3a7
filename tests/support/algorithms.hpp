#pragma once

#include "agent/agent_core.hpp"
#include "drivers/epoch_driver.hpp"
#include "drivers/replay_driver.hpp"
#include "support/testing.hpp"

namespace tandem::test {

template <class D>
D& driver_of(Agent& agent) {
  return dynamic_cast<D&>(detail::core_of(agent).driver());
}

/// A minibatch for PPO. Each row of `records` is an action and then its log-probability.
inline Minibatch minibatch_of(ConstMatrixView observations, ConstMatrixView records,
                              std::span<float> advantages, std::span<float> returns) {
  return {.input = {observations},
          .actions = records.column_range(0, records.columns() - 1),
          .extras = records.column_range(records.columns() - 1, 1),
          .values = returns,
          .advantages = advantages,
          .returns = returns};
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
  bool replays() const { return discrete != continuous && !has_epochs(); }
  bool has_epochs() const { return name == "ppo" || name == "pqn"; }
  /// Whichever kind of action it takes.
  Space action() const { return continuous ? Space(Box({1}, -1, 1)) : Discrete(2); }
};

inline std::vector<SmallAlgorithm> small_algorithms() {
  const std::vector<std::string> replay{"warmup_steps=16", "batch_size=8", "replay.capacity=1000"};
  std::vector<std::string> td7 = replay;
  td7.insert(td7.end(), {"embedding_size=4", "target_every=10"});
  return {
      {"dqn", true, false, replay},
      {"ddpg", false, true, replay},
      {"td3", false, true, replay},
      {"sac", false, true, replay},
      {"td7", false, true, td7},
      {"es", true, true, {"population=6"}},
      {"ppo", true, true, {"rollout_steps=32", "batch_size=16", "epochs=3", "learning_rate=0.01"}},
      {"impala", true, true, {"unroll_steps=4", "batch_size=8", "learning_rate=0.01"}},
      {"pqn",
       true,
       false,
       {"rollout_steps=32", "batch_size=16", "epochs=3", "learning_rate=0.01",
        R"(epsilon={"type": "linear", "from": 1, "to": 0.1, "steps": 150})"}}};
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
        network_(detail::core_of(agent).driver().acting()),
        collector_(network_, greedy(agent), 9) {}

  Action act(const Values& observation, const Values& mask) {
    Action action(spec_.action);
    collector_.act(network_, std::array{detail::ActRequest{0, observation, mask}}, 0,
                   {action.data(), 1, spec_.action.size()});
    return action;
  }
  void observe(const Outcome& outcome) {
    collector_.observe(std::array{detail::StepReport::of(0, outcome)}, ignored_);
  }

 private:
  struct Greedy final : Exploration {
    void choose(ActionBatch& batch, Random& /*random*/) override { batch.act_greedily(0); }
  };
  static detail::SamplerSpec greedy(Agent& agent) {
    detail::SamplerSpec spec = detail::core_of(agent).spec();
    spec.exploration = [] { return std::make_unique<Greedy>(); };
    return spec;
  }

  EnvironmentSpec spec_;
  detail::ActingNetwork& network_;
  detail::Collector collector_;
  detail::Rollout ignored_;
};

inline bool all_finite(const Weights& weights) {
  return std::ranges::all_of(flat(weights), [](float value) { return std::isfinite(value); });
}

}  // namespace tandem::test
