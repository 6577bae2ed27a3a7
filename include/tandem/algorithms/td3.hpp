#pragma once

// Twin delayed DDPG (Fujimoto et al., 2018). It departs from the paper in its smaller default
// networks, and in that the number of critics is free.

#include <algorithm>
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

  void fields(Fields& table) {
    detail::add_actor_critic_fields(table, *this);
    detail::add_td3_fields(table, *this);
    detail::add_quantile_fields(table, *this);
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
        clip_(options.target_noise_clip) {}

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
      this->update_actor(batch.observations, {}, 1, update);
      this->model().update_targets();
    }
    return this->logged(report, update);
  }

 private:
  std::int64_t delay_;
  double noise_;
  double clip_;
  Matrix smoothing_;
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
