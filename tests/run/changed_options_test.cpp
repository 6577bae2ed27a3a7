#include "support/walk.hpp"

namespace tandem::test {
namespace {

struct Resumed {
  Metrics metrics;
  std::string warnings;
};

/// Trains for 100 steps with the settings `before`, and for 100 more with those `after`.
Resumed resume_changed(const char* name, const std::vector<std::string>& before,
                       const std::vector<std::string>& after) {
  const ScratchFolder folder;
  const SmallAlgorithm algorithm = small_algorithm(name);
  Walk walk{.actions = algorithm.action()};
  Agent first = algorithm.config(before).make_agent(walk.spec());
  train(first, walk, {.steps = 100, .checkpoint = {.path = folder / "run"}});
  Agent second = algorithm.config(after).make_agent(walk.spec());
  const Warnings warnings(second);
  const TrainResult result = train(second, walk, {.steps = 200, .resume = folder / "run"});
  CHECK(result.updates > first.updates());
  return {second.metrics(), warnings.text()};
}

}  // namespace

TEST_CASE("Options that hold state can be turned on and off on a resume", "[run]") {
  for (const auto& [name, one, other] : std::vector<std::array<const char*, 3>>{
           {"ppo", "normalize_rewards=true", "normalize_rewards=false"},
           {"dqn", "replay.prioritized={}", "replay.prioritized=null"},
           {"impala", "policy_lag=3", "policy_lag=0"},
           {"impala", "policy_lag=3", "policy_lag=1"}}) {
    INFO(one << " and " << other);
    CHECK(resume_changed(name, {one}, {other}).warnings.empty());
    CHECK(resume_changed(name, {other}, {one}).warnings.empty());
  }
  CHECK(resume_changed("impala", {"policy_lag=1"}, {"policy_lag=3"})
            .metrics.find("train/policy_lag") == 3);
}

TEST_CASE("An option that cannot change on a resume is named", "[run]") {
  CHECK_REFUSED("population cannot change", resume_changed("es", {}, {"population=8"}));
  CHECK_REFUSED("saved ones: n_critics", resume_changed("td3", {}, {"n_critics=3"}));
  CHECK_REFUSED("saved ones: n_critics", resume_changed("td3", {}, {"n_critics=1"}));
  CHECK_REFUSED("saved ones: shared_trunk", resume_changed("ppo", {}, {"shared_trunk=true"}));
  CHECK_REFUSED("saved ones: history_len", resume_changed("dqn", {}, {"history_len=2"}));
  CHECK_REFUSED("critic_network", resume_changed("ppo", {}, {"critic_network.hidden=[5]"}));
}

TEST_CASE("A fixed temperature follows its option, and a starting value says that it is too late",
          "[run]") {
  const Resumed fixed =
      resume_changed("sac", {"learn_alpha=false"}, {"learn_alpha=false", "alpha=0.01"});
  CHECK(std::abs(fixed.metrics.find("train/ent_coef").value_or(0) - 0.01) < 1e-8);
  CHECK(fixed.warnings.empty());
  CHECK(resume_changed("sac", {}, {"alpha=0.01"}).warnings.starts_with("alpha only says where"));
  CHECK(resume_changed("ppo", {"distribution=gaussian"},
                       {"distribution=gaussian", "distribution.initial_deviation=0.1"})
            .warnings.starts_with("distribution.initial_deviation only says where"));
  CHECK(resume_changed("dqn", {}, {"network.output_scale=0.1"})
            .warnings.starts_with("network.output_scale only"));
}

TEST_CASE("An option that a run cannot honour is warned about by name", "[run]") {
  const auto warned = [](const char* name, const std::vector<std::string>& settings,
                         const TrainOptions& options) {
    Walk walk{.actions = small_algorithm(name).action()};
    Agent agent = small_algorithm(name).config(settings).make_agent(walk.spec());
    const Warnings warnings(agent);
    train(agent, [&] { return walk; }, options);
    return warnings.text();
  };
  CHECK(warned("ppo", {"batch_size=64"}, {.steps = 64})
            .starts_with("batch_size is 64, but a rollout has only 32"));
  CHECK(warned("impala", {"policy_lag=4"}, {.steps = 64, .threads = 2})
            .starts_with("policy_lag is 4"));
  CHECK(warned("dqn", {}, {.steps = 64, .environments = 1, .threads = 3, .samplers = 2})
            .starts_with("samplers is 2"));
  CHECK(warned("impala", {"policy_lag=4"}, {.steps = 64}).empty());
  CHECK(warned("ppo", {"network.recurrent.size=2", "sequence_steps=20"},
               {.steps = 32, .environments = 2})
            .starts_with("sequence_steps is 20, but a rollout has only 16"));
}

}  // namespace tandem::test
