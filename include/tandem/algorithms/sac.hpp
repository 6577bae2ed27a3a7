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

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/detail/actor_critic_algorithm.hpp"
#include "tandem/algorithms/detail/squashed_gaussian.hpp"
#include "tandem/algorithms/exploration.hpp"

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
  bool normalize_observations = false;
  bool normalize_rewards = false;
  std::int64_t noise_steps = 1;
  std::optional<QuantileOptions> quantiles{};

  void fields(Fields& table) {
    detail::add_actor_critic_fields(table, *this);
    table.add(
        "alpha", alpha,
        "The temperature: what entropy is worth in reward. With learn_alpha, where it starts.",
        Range::between(1e-30, 1e30));
    table.add("learn_alpha", learn_alpha,
              "Moves the temperature until the entropy meets its target.");
    table.add("target_entropy", target_entropy,
              "Lower it for a surer policy. Unset: minus the size of the action.");
    table.add("noise_steps", noise_steps,
              "The longest that exploration noise keeps its direction. Raise it where momentum has "
              "to build up.",
              Range::between(1, 1e6));
    detail::add_quantile_fields(table, *this);
    if (target_entropy && !learn_alpha)
      table.refuse("has a target_entropy, which needs learn_alpha");
  }
};

namespace detail {

template <Backend B>
class SacAlgorithm : public ActorCriticAlgorithm<B> {
 public:
  using Options = SacOptions;

  static PolicySpec policy(const EnvironmentSpec& environment, const Options& options) {
    // No squashed Gaussian has more, so the temperature would rise for ever.
    const double most_entropy = 0.68 * static_cast<double>(environment.action.size());
    if (options.target_entropy > most_entropy) {
      refuse("target_entropy is ", *options.target_entropy, ", but a policy over ",
             environment.action.size(), " bounded numbers cannot reach more than ",
             static_cast<float>(most_entropy), "; the usual target is minus their count");
    }
    // The further outputs are the log-deviations.
    PolicySpec spec = bounded_policy("sac", environment, options, environment.action.size());
    spec.kind = PolicyKind::squashed_gaussian;
    return spec;
  }
  static SampleSquashedGaussian exploration(const Options& options) {
    return {options.warmup_steps, options.noise_steps};
  }

  // The paper halves the critics' squared errors.
  SacAlgorithm(const NetworkFactory<B>& networks, const Options& options)
      : ActorCriticAlgorithm<B>(networks, options, 0.5),
        first_log_alpha_(static_cast<float>(std::log(options.alpha))),
        log_alpha_("log_alpha", {{1}, {first_log_alpha_}}),
        learn_alpha_(options.learn_alpha),
        target_entropy_(options.target_entropy.value_or(
            -static_cast<double>(networks.environment().action.size()))) {
    alpha_descent_.add(log_alpha_, options.optimizer, options.learning_rate);
  }

  void declare(StateDict& state) {
    ActorCriticAlgorithm<B>::declare(state);
    state.add(log_alpha_);
    state.add("alpha", alpha_descent_);
  }

  QReport update(const Transitions& batch, const Update& update) {
    auto& networks = this->model();
    // A checkpoint may have brought another.
    if (!learn_alpha_) log_alpha_.values().span()[0] = first_log_alpha_;
    const float alpha = std::exp(log_alpha_.values().span()[0]);
    const auto fresh_draw = [&] {
      draw_normal(noise_, batch.actions.rows(), batch.actions.columns(), update.random());
      return ActionDraw{.noise = noise_, .temperature = alpha};
    };

    const QReport report = this->update_critics(batch, fresh_draw(), update);
    const double entropy =
        this->update_actor(batch.observations, fresh_draw(), networks.critic_count(), update)
            .entropy;

    if (learn_alpha_) {
      log_alpha_.gradient().span()[0] = static_cast<float>(entropy - target_entropy_);
      update.step(alpha_descent_);
    }
    networks.update_targets();

    update.log("train/ent_coef", alpha);
    update.log("train/entropy_loss", -entropy);
    return this->logged(report, update);
  }

 private:
  float first_log_alpha_;
  Parameter<> log_alpha_;
  bool learn_alpha_;
  double target_entropy_;
  Descent alpha_descent_;
  Matrix noise_;
};

}  // namespace detail

/// SAC, for bounded real actions. `model()` is its `ActorCriticModel`.
template <Backend B = DefaultBackend>
class Sac : public AgentOf<detail::SacAlgorithm, B> {
 public:
  explicit Sac(const EnvironmentSpec& environment, const SacOptions& options = {},
               const B& backend = {})
      : Sac::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
