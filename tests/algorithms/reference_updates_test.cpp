#include "support/algorithms.hpp"
#include "support/reference.hpp"

namespace tandem::test {
namespace {

/// A network of Stable-Baselines3's, under our names.
Weights renamed(const Json& state, const std::string& prefix, const std::string& last = "") {
  Weights weights;
  for (const std::string part : {".weight", ".bias"}) {
    weights["hidden.0" + part] = array_of(state.at(detail::text(prefix, ".0", part)));
    weights["hidden.1" + part] = array_of(state.at(detail::text(prefix, ".2", part)));
    weights["output" + part] =
        array_of(state.at(last.empty() ? detail::text(prefix, ".4", part) : last + part));
  }
  return weights;
}

/// Loads networks from a case's `before`, and later compares them with its `after`.
class ReferenceCase {
 public:
  explicit ReferenceCase(const std::string& name) : case_(reference("updates")["updates"][name]) {}

  const Json& operator[](const char* key) const { return case_.at(key); }
  double option(const char* key) const { return case_["options"].at(key).get<double>(); }

  template <class N>
  void track(N& network, const std::string& prefix, const std::string& last = "") {
    write_weights(network, renamed(case_["before"], prefix, last));
    checks_.emplace_back([this, &network, prefix, last] {
      INFO(prefix);
      CHECK(distance(flat(read_weights(network)), flat(renamed(case_["after"], prefix, last))) <
            1e-5);
    });
  }

  void run(const std::function<void()>& update) const {
    for (int i = 0; i < 3; ++i) update();
    for (const auto& check : checks_) check();
  }

  void run_replay(Agent& agent) const {
    const Json& batch = case_["batch"];
    std::vector<float> discounts = numbers(batch["dones"]);
    for (float& discount : discounts)
      discount = static_cast<float>(option("gamma") * (1 - discount));
    run([&] {
      driver_of<detail::ReplayDriver>(agent).update(
          {matrix_of(batch["observations"]), matrix_of(batch["actions"]), numbers(batch["rewards"]),
           discounts, matrix_of(batch["next_observations"])},
          0);
    });
  }

 private:
  Json case_;
  std::vector<std::function<void()>> checks_;
};

}  // namespace

TEMPLATE_TEST_CASE("DQN's update matches Stable-Baselines3's", "[algorithms]", EVERY_BACKEND) {
  ReferenceCase given("dqn");
  Dqn<TestType> agent({Box({3}), Discrete(3)}, {.learning_rate = given.option("sgd_learning_rate"),
                                                .network = {.hidden = {8, 8}},
                                                .optimizer = Sgd{},
                                                .max_gradient_norm = given.option("max_grad_norm"),
                                                .double_q = false});
  given.track(agent.model().online(), "q_net.q_net");
  given.track(agent.model().target(), "q_net_target.q_net");
  given.run_replay(agent);
}

TEMPLATE_TEST_CASE("DDPG's update matches Stable-Baselines3's", "[algorithms]", EVERY_BACKEND) {
  ReferenceCase given("ddpg");
  Ddpg<TestType> agent({Box({3}), Box({2}, -1, 1)},
                       {.learning_rate = given.option("sgd_learning_rate"),
                        .network = {.hidden = {8, 8}},
                        .optimizer = Sgd{},
                        .tau = given.option("tau")});
  given.track(agent.model().actor(), "actor.mu");
  given.track(agent.model().target_actor(), "actor_target.mu");
  given.track(agent.model().critic(), "critic.qf0");
  given.track(agent.model().target_critic(), "critic_target.qf0");
  given.run_replay(agent);
}

TEMPLATE_TEST_CASE("PPO's update matches Stable-Baselines3's", "[algorithms]", EVERY_BACKEND) {
  for (const bool continuous : {false, true}) {
    ReferenceCase given(continuous ? "ppo_continuous" : "ppo_discrete");
    Ppo<TestType> agent({Box({3}), continuous ? Space(Box({2})) : Discrete(3)},
                        {.learning_rate = given.option("sgd_learning_rate"),
                         .network = {.hidden = {8, 8}},
                         .optimizer = Sgd{},
                         .max_gradient_norm = given.option("max_grad_norm"),
                         .entropy_coefficient = given.option("ent_coef"),
                         .value_coefficient = given.option("vf_coef"),
                         .clip_range = given.option("clip_range")});
    given.track(agent.model().policy.network(), "mlp_extractor.policy_net", "action_net");
    given.track(agent.model().baseline->network(), "mlp_extractor.value_net", "value_net");

    const Json& batch = given["batch"];
    Json records = batch["actions"];
    for (std::size_t i = 0; i < records.size(); ++i) records[i].push_back(batch["log_probs"][i]);
    given.run([&] {
      std::vector<float> advantages = numbers(batch["advantages"]);
      std::vector<float> returns = numbers(batch["returns"]);
      driver_of<detail::EpochDriver>(agent).update(
          minibatch_of(matrix_of(batch["observations"]), matrix_of(records), advantages, returns),
          0);
    });
    if (continuous)
      CHECK(distance(agent.model().policy.log_deviation().read().values,
                     numbers(given["after"]["log_std"])) < 1e-5);
  }
}

}  // namespace tandem::test
