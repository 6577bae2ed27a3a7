#pragma once

// Deep Q-networks (Mnih et al., 2015). It departs from the paper in its defaults, which suit small
// tasks: Adam, double Q, and rewards that are not clipped.

#include <cstdint>
#include <optional>

#include "tandem/agent/agent.hpp"
#include "tandem/algorithms/detail/replay_learner.hpp"
#include "tandem/env/detail/random_action.hpp"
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

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    detail::add_replay_fields(table, *this);
    table.add("epsilon", epsilon,
              "The chance of a random action. Decay it more slowly when rewards are rare.",
              Range::between(0, 1));
    table.add("double_q", double_q,
              "Picks the next action with the online network, against overestimation.");
    table.add("dueling", dueling, "Learns the state's value apart from each action's advantage.");
  }
};

namespace detail {

class EpsilonGreedy final : public Exploration {
 public:
  EpsilonGreedy(const PolicySpec& /*spec*/, const DqnOptions& options)
      : epsilon_(options.epsilon), warmup_steps_(options.warmup_steps) {}

  void choose(Actor& actor, const Decisions& batch, Random& random) override {
    const double epsilon = batch.steps < warmup_steps_ ? 1 : epsilon_.at(batch.steps);
    const Heads& heads = actor.heads();
    std::optional<ConstMatrixView> values;  // Not computed unless a row is greedy.
    for (Index row = 0; row < batch.records.rows(); ++row) {
      const Mask mask = actor.layout().mask(batch.observations.row(row));
      if (random.uniform() >= epsilon) {
        if (!values) values = actor.outputs(batch.observations, batch.states);
        heads.mode(values->row(row), mask, batch.records.row(row));
        continue;
      }
      for (Index i = 0; i < heads.size(); ++i) {
        batch.records(row, i) =
            static_cast<float>(random_choice(heads[i].width, heads[i].legal(mask), random));
      }
    }
  }

 private:
  Schedule epsilon_;
  std::int64_t warmup_steps_;
};

template <Backend B>
class DqnLearner final : public ReplayLearner {
 public:
  using Options = DqnOptions;
  using Exploration = EpsilonGreedy;

  static void resolve(Options& options) { detail::resolve(options.network); }
  static PolicySpec policy_spec(const EnvironmentSpec& spec, const Options& options) {
    for (const Field& field : spec.action.fields()) {
      if (field.kind != Kind::real) continue;
      refuse("dqn needs discrete actions, but the action is ", describe(spec.action),
             "; use ppo or impala, or ddpg, td3 or sac if all of it is real");
    }
    refuse_recurrence("dqn", options.network);
    PolicySpec policy =
        acting_spec(spec, options, [](const Field&) { return Decoding::categorical; });
    policy.extra_outputs = options.dueling ? 1 : 0;
    return policy;
  }

  DqnLearner(const PolicySpec& spec, const Options& options, const B& backend)
      : ReplayLearner(spec, options),
        model_(spec.environment,
               backend.network(spec.network_spec(), seed_for(options, SeedUse::actor)),
               {.double_q = options.double_q,
                .loss = options.loss,
                .target = {options.target_every, options.tau},
                .dueling = options.dueling}),
        actor_(spec, detail::erase(model_.online())),
        descent_(make_descent(options)),
        epsilon_(options.epsilon) {
    descent_.add(model_.online(), options.optimizer, options.learning_rate);
  }

  QReport learn_from(const Transitions& batch, std::int64_t steps) override {
    const QReport report = model_.backward(batch);
    take_step(descent_, steps, metrics());
    model_.sync().update();

    metrics().set("train/loss", report.loss);
    metrics().set("rollout/exploration_rate", epsilon_.at(steps));
    return report;
  }

  Actor& actor() override { return actor_; }
  void follow_actor() override { model_.sync().copy(); }
  QModel<typename B::Network>& model() { return model_; }

 private:
  void persist_own(Archive& archive) override {
    ReplayLearner::persist_own(archive);
    archive.add("model", model_);
    archive.add("optimizer", descent_);
  }

  QModel<typename B::Network> model_;
  Actor actor_;
  Descent descent_;
  Schedule epsilon_;
};

}  // namespace detail

/// DQN, for discrete actions. `model()` is its `QModel`.
template <Backend B = DefaultBackend>
class Dqn : public detail::AgentOf<detail::DqnLearner<B>, B> {
 public:
  explicit Dqn(const EnvironmentSpec& environment, const DqnOptions& options = {},
               const B& backend = {})
      : Dqn::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
