#pragma once

// Soft actor-critic with a learned temperature (Haarnoja et al., 2018). It departs from the paper
// as Stable-Baselines3 does, in taking the temperature's gradient at its logarithm. The default
// networks are smaller, and an n-step return leaves out the entropy of the steps in between.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/agent/agent.hpp"
#include "tandem/algorithms/detail/actor_critic_learner.hpp"
#include "tandem/algorithms/detail/squashed_actions.hpp"

namespace tandem {

/// `fields` says what each member does.
struct SacOptions {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 1e-3;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{};
  std::optional<double> max_gradient_norm{};
  std::optional<double> max_gradient_value{};
  std::optional<NetworkOptions> critic_network{};
  std::optional<Schedule> critic_learning_rate{};
  std::optional<AnyOptimizer> critic_optimizer{};
  std::vector<std::string> critic_only{};
  std::int64_t batch_size = 128;
  ReplayOptions replay{};
  std::int64_t warmup_steps = 1'000;
  std::int64_t update_every = 1;
  std::int64_t updates_per_round = 1;
  std::int64_t target_every = 1;
  double tau = 0.005;
  std::int64_t n_step = 1;
  AnyLoss loss = SquaredError{};
  std::int64_t n_critics = 2;
  double alpha = 1;
  bool learn_alpha = true;
  std::optional<double> target_entropy{};

  void fields(Fields& table) {
    detail::add_actor_critic_fields(table, *this);
    table.add("alpha", alpha, "The temperature at the start: what entropy is worth in reward.",
              Range::between(1e-30, 1e30));
    table.add("learn_alpha", learn_alpha,
              "Moves the temperature until the entropy meets its target.");
    table.add("target_entropy", target_entropy,
              "Lower it for a surer policy. Unset: minus the size of the action.");
    if (target_entropy && !learn_alpha)
      table.refuse("has a target_entropy, which needs learn_alpha");
  }
};

namespace detail {

template <Backend B>
class SacLearner final : public ActorCriticLearner<B> {
 public:
  using Options = SacOptions;
  using Exploration = SquashedActor;

  static PolicySpec policy_spec(const EnvironmentSpec& spec, const Options& options) {
    PolicySpec policy = bounded_policy("sac", spec, options);
    policy.extra_outputs = spec.action.size();  // The log-deviations.
    return policy;
  }

  // The paper halves the critics' squared errors.
  SacLearner(const PolicySpec& spec, const Options& options, const B& backend)
      : ActorCriticLearner<B>(spec, options, backend, 0.5),
        log_alpha_("log_alpha", {{1}, {static_cast<float>(std::log(options.alpha))}}),
        learn_alpha_(options.learn_alpha),
        target_entropy_(
            options.target_entropy.value_or(-static_cast<double>(spec.environment.action.size()))) {
    alpha_descent_.add(log_alpha_, options.optimizer, options.learning_rate);
  }

  QReport learn_from(const Transitions& batch, std::int64_t steps) override {
    auto& networks = this->model();
    const float alpha = std::exp(log_alpha_.values().span()[0]);
    const Index rows = batch.observations.rows();

    drawn_.draw(networks.actor().evaluate({batch.next_observations}), this->random());
    const auto next_values = networks.target_values(batch.next_observations, drawn_.actions());
    for (Index row = 0; row < rows; ++row) next_values[row] -= alpha * drawn_.log_probs()[row];
    const QReport report = this->update_critics(batch, next_values, steps);

    drawn_.draw(networks.actor().forward({batch.observations}, Gradient::parameters),
                this->random());
    const ActionCritique critique =
        networks.critique(batch.observations, drawn_.actions(), networks.critic_count());
    const double entropy = drawn_.entropy();
    networks.actor().backward(drawn_.gradient(critique.gradient, alpha / static_cast<float>(rows)));
    this->step_actor(critique.loss - alpha * entropy, steps);

    if (learn_alpha_) {
      log_alpha_.gradient().span()[0] = static_cast<float>(entropy - target_entropy_);
      alpha_descent_.step(steps);
    }
    networks.update_targets();

    this->metrics().set("train/ent_coef", alpha);
    this->metrics().set("train/entropy_loss", -entropy);
    return report;
  }

 private:
  void persist_own(Archive& archive) override {
    ActorCriticLearner<B>::persist_own(archive);
    detail::persist(archive, log_alpha_);
    archive.add("alpha_optimizer", alpha_descent_);
  }

  Parameter<> log_alpha_;
  bool learn_alpha_;
  double target_entropy_;
  Descent alpha_descent_;
  SquashedActions drawn_;
};

}  // namespace detail

/// SAC, for bounded real actions. `model()` is its `ActorCriticModel`.
template <Backend B = DefaultBackend>
class Sac : public detail::AgentOf<detail::SacLearner<B>, B> {
 public:
  explicit Sac(const EnvironmentSpec& environment, const SacOptions& options = {},
               const B& backend = {})
      : Sac::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
