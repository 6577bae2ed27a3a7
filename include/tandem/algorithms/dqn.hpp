#pragma once

// Deep Q-networks (Mnih et al., 2015). It departs from the paper in its defaults, which suit small
// tasks: Adam, double Q, and rewards that are not clipped.

#include <cstdint>
#include <optional>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/exploration.hpp"
#include "tandem/algorithms/options.hpp"
#include "tandem/algorithms/policies.hpp"
#include "tandem/models/q_model.hpp"

namespace tandem {

/// `fields` says what each member does.
struct DqnOptions {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 1e-3;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{};
  std::optional<double> max_gradient_norm = 10;
  std::optional<double> max_gradient_value{};
  std::int64_t batch_size = 64;
  ReplayOptions replay{};
  std::int64_t warmup_steps = 1'000;
  std::int64_t update_every = 1;
  std::int64_t updates_per_round = 1;
  std::int64_t target_every = 250;
  double tau = 1;
  std::int64_t n_step = 1;
  AnyLoss loss = Huber{};
  Schedule epsilon = Schedule::linear(1, 0.05, 10'000);
  bool double_q = true;
  bool dueling = false;
  double target_epsilon = 0;
  bool normalize_observations = false;
  bool normalize_rewards = false;
  std::optional<QuantileOptions> quantiles{};

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    detail::add_replay_fields(table, *this);
    detail::add_epsilon_field(table, *this);
    table.add("double_q", double_q,
              "Picks the next action with the online network, against overestimation.");
    table.add("dueling", dueling, "Learns the state's value apart from each action's advantage.");
    table.add("target_epsilon", target_epsilon,
              "The chance of a random next action that the Q target assumes (Expected Sarsa).",
              Range::between(0, 1));
    detail::add_quantile_fields(table, *this);
  }
};

namespace detail {

template <Backend B>
class DqnAlgorithm {
 public:
  using Options = DqnOptions;

  static void set_defaults(Options& /*options*/) {}
  static PolicySpec policy(const EnvironmentSpec& environment, const Options& options) {
    PolicySpec spec = q_policy("dqn", environment, options);
    spec.extra_outputs = extra_q_outputs(spec.heads(), model_options(options));
    if (options.dueling) spec.kind = PolicyKind::dueling_q_values;
    return spec;
  }
  static EpsilonGreedy exploration(const Options& options) {
    return {options.epsilon, options.warmup_steps};
  }
  static ReplayPlan plan(const Options& options) { return replay_plan(options); }

  DqnAlgorithm(const NetworkFactory<B>& networks, const Options& options)
      : model_(networks.environment(), networks.policy(), model_options(options)),
        descent_(clipping_of(options)),
        epsilon_(options.epsilon) {
    descent_.add(model_.online(), options.optimizer, options.learning_rate);
  }

  void declare(StateDict& state) {
    model_.declare(state);
    state.add("main", descent_);
  }

  QReport update(const Transitions& batch, const Update& update) {
    const QReport report = model_.backward(batch);
    update.step_and_log(descent_);
    model_.sync().update();

    update.log("train/loss", report.loss);
    update.log("rollout/exploration_rate", epsilon_.at(update.steps()));
    return report;
  }

  QModel<typename B::Network>& model() { return model_; }

 private:
  static QModelOptions model_options(const Options& options) {
    return {.double_q = options.double_q,
            .loss = options.loss,
            .target = {options.target_every, options.tau},
            .dueling = options.dueling,
            .target_epsilon = options.target_epsilon,
            .quantiles = options.quantiles};
  }

  QModel<typename B::Network> model_;
  Descent descent_;
  Schedule epsilon_;
};

}  // namespace detail

/// DQN, for discrete actions. `model()` is its `QModel`.
template <Backend B = DefaultBackend>
class Dqn : public AgentOf<detail::DqnAlgorithm, B> {
 public:
  explicit Dqn(const EnvironmentSpec& environment, const DqnOptions& options = {},
               const B& backend = {})
      : Dqn::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
