#pragma once

// Twin delayed DDPG (Fujimoto et al., 2018). It departs from the paper in its smaller default
// networks, and in that the number of critics is free. With `cloning_alpha` it is TD3+BC (Fujimoto
// and Gu, 2021).

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/detail/actor_critic_algorithm.hpp"
#include "tandem/algorithms/exploration.hpp"

namespace tandem {

/// `fields` says what each member does.
struct Td3Options {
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
  NoiseOptions noise{};
  std::int64_t policy_delay = 2;
  double target_noise = 0.2;
  double target_noise_clip = 0.5;
  bool normalize_observations = false;
  bool normalize_rewards = false;
  std::optional<QuantileOptions> quantiles{};
  std::optional<double> cloning_alpha{};

  void fields(Fields& table) {
    detail::add_actor_critic_fields(table, *this);
    detail::add_td3_fields(table, *this);
    detail::add_quantile_fields(table, *this);
    table.add(
        "cloning_alpha", cloning_alpha,
        "Holds the actor near the actions in the replay, to learn from a file alone. It weights "
        "the critic against that, and 2.5 is usual.",
        Range::at_least(0));
  }
};

namespace detail {

template <Backend B>
class Td3Algorithm : public ActorCriticAlgorithm<B> {
 public:
  using Options = Td3Options;

  static PolicySpec policy(const EnvironmentSpec& environment, const Options& options) {
    return bounded_policy("td3", environment, options);
  }
  static ActionNoise exploration(const Options& options) {
    return {options.noise, options.warmup_steps};
  }

  Td3Algorithm(const NetworkFactory<B>& networks, const Options& options)
      : ActorCriticAlgorithm<B>(networks, options),
        delay_(options.policy_delay),
        noise_(options.target_noise),
        clip_(options.target_noise_clip),
        cloning_alpha_(options.cloning_alpha) {}

  void declare(StateDict& state) {
    ActorCriticAlgorithm<B>::declare(state);
    state.add("critic_updates", critic_updates_);
  }

  QReport update(const Transitions& batch, const Update& update) {
    draw_normal(smoothing_, batch.actions.rows(), batch.actions.columns(), update.random());
    for (float& noise : smoothing_.flat())
      noise = static_cast<float>(std::clamp(noise_ * noise, -clip_, clip_));
    const QReport report = this->update_critics(batch, {.noise = smoothing_}, update);

    if (++critic_updates_ % delay_ == 0) {
      cloning_alpha_ ? this->step_actor(cloning_backward(batch, *cloning_alpha_), update)
                     : this->update_actor(batch.observations, {}, 1, update);
      this->model().update_targets();
    }
    return this->logged(report, update);
  }

 private:
  /// Equations 3 and 5 of TD3+BC: minus alpha times the mean value over the values' mean size, plus
  /// the mean squared distance from the replay's actions.
  ActorReport cloning_backward(const Transitions& batch, double alpha) {
    auto& networks = this->model();
    const Index rows = batch.actions.rows();
    const Index size = batch.actions.columns();
    drawn_.resize(rows, size);
    drawn_.draw(networks.actor().forward({batch.observations}, Gradient::parameters), {});
    const ConstMatrixView actions = drawn_.actions();
    const ConstMatrixView values = networks.critic().evaluate({batch.observations, actions});
    double total = 0;
    for (Index row = 0; row < rows; ++row) total += std::abs(mean_of_quantiles(values.row(row)));
    const double weight = alpha / (total / static_cast<double>(rows) + 1e-8);

    const ActionCritique critique = networks.critique(batch.observations, actions, 1);
    ActorReport report{.loss = weight * critique.loss};
    const double share = 1 / static_cast<double>(rows * size);
    for (Index row = 0; row < rows; ++row) {
      for (Index i = 0; i < size; ++i) {
        const double gap = actions(row, i) - batch.actions(row, i);
        report.loss += share * gap * gap;
        float& gradient = critique.gradient(row, i);
        gradient = static_cast<float>(weight * gradient + 2 * share * gap);
      }
    }
    networks.actor().backward(drawn_.gradient(critique.gradient, 0));
    return report;
  }

  std::int64_t delay_;
  double noise_;
  double clip_;
  std::optional<double> cloning_alpha_;
  Matrix smoothing_;
  DrawnActions drawn_;
  std::int64_t critic_updates_ = 0;
};

}  // namespace detail

/// TD3, for bounded real actions. `model()` is its `ActorCriticModel`.
template <Backend B = DefaultBackend>
class Td3 : public AgentOf<detail::Td3Algorithm, B> {
 public:
  explicit Td3(const EnvironmentSpec& environment, const Td3Options& options = {},
               const B& backend = {})
      : Td3::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
