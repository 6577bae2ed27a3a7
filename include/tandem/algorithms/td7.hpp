#pragma once

// TD7 (Fujimoto et al., 2023): TD3 whose critics also see learned embeddings of the state and the
// action, with loss-adjusted priorities and clipped targets. It departs from the paper in these:
//
// - The actor sees the observation alone, so that the shipped policy is one network.
// - A critic takes the observation and the action as they are, with no first layer of their own.
// - The encoders do not learn to predict a terminal observation.
// - It keeps no policy checkpoints. `train` keeps the best policy by evaluation instead.
// - A new step's priority is the greatest so far, rather than the greatest in the replay.
// - The default networks are half as wide, and all use ELU.
//
// It is written on the interface of docs/new-algorithm.md.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/detail/state_action_encoder.hpp"
#include "tandem/algorithms/exploration.hpp"
#include "tandem/algorithms/options.hpp"

namespace tandem {

/// `fields` says what each member does.
struct Td7Options {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 3e-4;
  NetworkOptions network{.hidden = {128, 128}};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{};
  std::optional<double> max_gradient_norm{};
  std::optional<double> max_gradient_value{};
  std::optional<NetworkOptions> critic_network{};
  std::optional<Schedule> critic_learning_rate{};
  std::optional<AnyOptimizer> critic_optimizer{};
  std::vector<std::string> critic_only{};
  std::int64_t batch_size = 256;
  ReplayOptions replay{.prioritized = Prioritization{.alpha = 0.4, .beta = 0}};
  std::int64_t warmup_steps = 1'000;
  std::int64_t update_every = 1;
  std::int64_t updates_per_round = 1;
  std::int64_t target_every = 250;
  double tau = 1;
  std::int64_t n_step = 1;
  AnyLoss loss = Huber{};
  std::int64_t n_critics = 2;
  NoiseOptions noise{};
  std::int64_t policy_delay = 2;
  double target_noise = 0.2;
  double target_noise_clip = 0.5;
  bool normalize_observations = false;
  bool normalize_rewards = false;
  std::int64_t embedding_size = 128;

  void fields(Fields& table) {
    detail::add_actor_critic_fields(table, *this);
    detail::add_td3_fields(table, *this);
    table.add("embedding_size", embedding_size,
              "The width of the embeddings. The encoders have the critics' layers.",
              Range::between(2, 1e4));
    if (critic_network.value_or(network).module)
      table.refuse("has a module for its critics, but td7 needs their layers for its encoders");
  }
};

namespace detail {

template <Backend B>
class Td7Algorithm {
 public:
  using Options = Td7Options;
  using N = typename B::Network;

  /// The replay is always prioritised. An `alpha` of 0 makes it uniform.
  static void set_defaults(Options& options) {
    if (!options.replay.prioritized) options.replay.prioritized = Options().replay.prioritized;
    resolve(options.network, {.activation = Activation::elu});
    if (options.critic_network) resolve(*options.critic_network, {.activation = Activation::elu});
  }
  static PolicySpec policy(const EnvironmentSpec& environment, const Options& options) {
    return bounded_policy("td7", environment, options);
  }
  static ActionNoise exploration(const Options& options) {
    return {options.noise, options.warmup_steps};
  }
  static ReplayPlan plan(const Options& options) { return replay_plan(options); }

  Td7Algorithm(const NetworkFactory<B>& networks, const Options& options)
      : options_(options),
        actor_(networks.policy(), targets()),
        encoder_(networks, layers(), options.embedding_size, options.n_critics),
        fixed_(encoder_, targets()),
        fixed_target_(fixed_, targets()) {
    actor_descent_.add(actor_.online, options.optimizer, options.learning_rate);
    add_critic(encoder_descent_, encoder_.state(), options);
    add_critic(encoder_descent_, encoder_.dynamics(), options);
    critics_.reserve(options.n_critics);
    for (Index i = 0; i < options.n_critics; ++i) {
      critics_.emplace_back(networks.critic({layers(), 1, encoder_.feature_count(), i}), targets());
      add_critic(critic_descent_, critics_.back().online, options);
    }
  }

  void declare(StateDict& state) {
    state.add_policy(actor_.online);
    actor_.declare_target(state, "actor");
    for (std::size_t i = 0; i < critics_.size(); ++i) {
      state.add("critic" + std::to_string(i), critics_[i].online);
      critics_[i].declare_target(state, "critic" + std::to_string(i));
    }
    state.add("encoder", encoder_.state());
    state.add("dynamics", encoder_.dynamics());
    fixed_.declare(state, "fixed", encoder_);
    fixed_target_.declare(state, "target", fixed_);
    state.add("actor", actor_descent_);
    state.add("critic", critic_descent_);
    state.add("encoder", encoder_descent_);
    state.add("critic_updates", critic_updates_);
    state.add("least_target", seen_.least);
    state.add("greatest_target", seen_.greatest);
    state.add("least_value", allowed_.least);
    state.add("greatest_value", allowed_.greatest);
  }

  QReport update(const Transitions& batch, const Update& update) {
    update.log("train/encoder_loss", encoder_.backward(batch));
    update.step(encoder_descent_);

    find_targets(batch, update.random());
    const QReport report = critic_backward(batch);
    update.log("train/critic_loss", report.loss);
    update.log("train/gradient_norm", update.step(critic_descent_));
    if (critic_updates_ == 0) seen_ = {targets_.front(), targets_.front()};
    for (const double target : targets_)
      seen_ = {(std::min)(seen_.least, target), (std::max)(seen_.greatest, target)};

    if (++critic_updates_ % options_.policy_delay == 0) {
      update.log("train/actor_loss", actor_backward(batch.observations));
      update.log("train/learning_rate", actor_descent_.learning_rate(update.steps()));
      update.step(actor_descent_);
    }

    // The critics train on an encoder that stands still, and their targets keep the one before it.
    for (Followed& critic : critics_) critic.sync.update();
    fixed_target_.update();
    fixed_.update();
    if (actor_.sync.update()) allowed_ = seen_;
    return report;
  }

 private:
  /// A network with its target.
  struct Followed {
    Followed(N network, const TargetSyncOptions& options)
        : online(std::move(network)), target(online.twin()), sync(online, target, options) {}
    void declare_target(StateDict& state, const std::string& name) {
      state.add_target("target_" + name, target, sync, online);
    }

    N online;
    N target;
    TargetSync<N> sync;
  };
  struct ValueRange {
    double least = 0;
    double greatest = 0;
  };

  TargetSyncOptions targets() const { return {options_.target_every, options_.tau}; }
  NetworkOptions layers() const { return options_.critic_network.value_or(options_.network); }

  void squash(ConstMatrixView outputs) {
    actions_.assign(outputs);
    for (float& action : actions_.flat()) action = std::tanh(action);
  }

  /// TD3's targets, with each next value clipped to the range of earlier targets.
  void find_targets(const Transitions& batch, Random& random) {
    const ConstMatrixView next = batch.next_observations;
    squash(actor_.target.evaluate({next}));
    const double clip = options_.target_noise_clip;
    for (float& action : actions_.flat()) {
      const double noise = std::clamp(options_.target_noise * random.normal(), -clip, clip);
      action = static_cast<float>(std::clamp(action + noise, -1.0, 1.0));
    }
    const ConstMatrixView features = fixed_target_.features(next, actions_);
    targets_.assign(next.rows(), static_cast<float>(allowed_.greatest));
    for (Followed& critic : critics_) {
      const ConstMatrixView values = critic.target.evaluate({next, features});
      for (Index row = 0; row < next.rows(); ++row) {
        if (values(row, 0) < targets_[row] || std::isnan(values(row, 0)))
          targets_[row] = values(row, 0);
      }
    }
    for (Index row = 0; row < next.rows(); ++row) {
      const float value = (std::max)(targets_[row], static_cast<float>(allowed_.least));
      targets_[row] = batch.rewards[row] + batch.discounts[row] * value;
    }
  }

  /// A step's error is its largest over the critics. Where the Huber loss is still quadratic, all
  /// count alike, so that the priorities do not bias the values (Fujimoto et al., 2020).
  QReport critic_backward(const Transitions& batch) {
    const Index rows = batch.observations.rows();
    const Huber* const huber = options_.loss.template get_if<Huber>();
    errors_.assign(rows, huber != nullptr ? static_cast<float>(huber->threshold) : 0);
    const ConstMatrixView features = fixed_.features(batch.observations, batch.actions);
    at_values_.resize(rows, 1);
    QReport report{.errors = errors_};
    for (Followed& critic : critics_) {
      const ConstMatrixView values = critic.online.forward({batch.observations, features});
      for (Index row = 0; row < rows; ++row) {
        const float error = values(row, 0) - targets_[row];
        const LossTerm term = options_.loss(error);
        const float weight =
            (batch.weights.empty() ? 1 : batch.weights[row]) / static_cast<float>(rows);
        at_values_(row, 0) = weight * term.gradient;
        errors_[row] = (std::max)(errors_[row], std::abs(error));
        report.loss += weight * term.value;
        report.mean_value += values(row, 0) / static_cast<double>(rows * options_.n_critics);
      }
      critic.online.backward(at_values_);
    }
    return report;
  }

  /// After `critic_backward`, whose embeddings it keeps. The loss is minus the critics' mean value.
  double actor_backward(ConstMatrixView observations) {
    squash(actor_.online.forward({observations}));
    const ConstMatrixView features = fixed_.with_actions(actions_);
    const float share = -1 / static_cast<float>(observations.rows() * options_.n_critics);
    at_values_.fill(share);
    at_features_.resize(features.rows(), features.columns());
    at_features_.fill(0);
    double loss = 0;
    for (Followed& critic : critics_) {
      critic.online.set_mode(Mode::evaluation);
      const ConstMatrixView values =
          critic.online.forward({observations, features}, Gradient::input);
      const ConstMatrixView own = critic.online.input_gradient(at_values_);
      critic.online.set_mode(Mode::training);
      for (Index row = 0; row < own.rows(); ++row) {
        loss += share * values(row, 0);
        for (Index i = 0; i < own.columns(); ++i) at_features_(row, i) += own(row, i);
      }
    }
    const MatrixView at_outputs = fixed_.action_gradient(at_features_);
    for (Index row = 0; row < at_outputs.rows(); ++row) {
      for (Index i = 0; i < at_outputs.columns(); ++i)
        at_outputs(row, i) *= 1 - actions_(row, i) * actions_(row, i);
    }
    actor_.online.backward(at_outputs);
    return loss;
  }

  Options options_;
  Followed actor_;
  std::vector<Followed> critics_;
  StateActionEncoder<N> encoder_;
  TargetEncoder<N> fixed_;
  TargetEncoder<N> fixed_target_;
  Descent actor_descent_{clipping_of(options_)};
  Descent critic_descent_{clipping_of(options_)};
  Descent encoder_descent_{clipping_of(options_)};
  std::int64_t critic_updates_ = 0;
  /// Of all targets so far, and of those up to the target networks' last move.
  ValueRange seen_;
  ValueRange allowed_;

  Matrix actions_;
  std::vector<float> targets_;
  std::vector<float> errors_;
  Matrix at_values_;
  Matrix at_features_;
};

}  // namespace detail

/// TD7, for bounded real actions.
template <Backend B = DefaultBackend>
class Td7 : public AgentOf<detail::Td7Algorithm, B> {
 public:
  explicit Td7(const EnvironmentSpec& environment, const Td7Options& options = {},
               const B& backend = {})
      : Td7::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
