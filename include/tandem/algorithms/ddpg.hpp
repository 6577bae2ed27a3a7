#pragma once

// Deep deterministic policy gradients (Lillicrap et al., 2016). It departs from the paper in its
// defaults: smaller networks with no batch norm or weight decay, one learning rate, Gaussian noise
// and a warm-up of random actions.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/detail/actor_critic_algorithm.hpp"
#include "tandem/algorithms/exploration.hpp"

namespace tandem {

/// `fields` says what each member does.
struct DdpgOptions {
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
  std::int64_t n_critics = 1;
  NoiseOptions noise{};
  bool normalize_observations = false;
  bool normalize_rewards = false;
  std::optional<QuantileOptions> quantiles{};

  void fields(Fields& table) {
    detail::add_actor_critic_fields(table, *this);
    table.add("noise", noise, "Exploration.");
    detail::add_quantile_fields(table, *this);
  }
};

namespace detail {

template <Backend B>
class DdpgAlgorithm : public ActorCriticAlgorithm<B> {
 public:
  using Options = DdpgOptions;

  static PolicySpec policy(const EnvironmentSpec& environment, const Options& options) {
    return bounded_policy("ddpg", environment, options);
  }
  static ActionNoise exploration(const Options& options) {
    return {options.noise, options.warmup_steps};
  }

  DdpgAlgorithm(const NetworkFactory<B>& networks, const Options& options)
      : ActorCriticAlgorithm<B>(networks, options) {}

  QReport update(const Transitions& batch, const Update& update) {
    const QReport report = this->update_critics(batch, {}, update);
    this->update_actor(batch.observations, {}, 1, update);
    this->model().update_targets();
    return this->logged(report, update);
  }
};

}  // namespace detail

/// DDPG, for bounded real actions. `model()` is its `ActorCriticModel`.
template <Backend B = DefaultBackend>
class Ddpg : public AgentOf<detail::DdpgAlgorithm, B> {
 public:
  explicit Ddpg(const EnvironmentSpec& environment, const DdpgOptions& options = {},
                const B& backend = {})
      : Ddpg::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
