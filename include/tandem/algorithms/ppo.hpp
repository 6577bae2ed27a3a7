#pragma once

// Proximal policy optimisation (Schulman et al., 2017), with Stable-Baselines3's additions:
// advantages standardised in each minibatch, gradient clipping, and optional value clipping and KL
// early stop. Unlike there, observation statistics change only between rollouts, so every ratio
// starts at 1. `advantage_floor` is Tandem's own. `adaptive_kl` follows rsl_rl (Rudin et al.,
// 2021), but moves the rate smoothly, and never above `learning_rate`.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/policy_gradient.hpp"

namespace tandem {

/// `fields` says what each member does.
struct PpoOptions {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 3e-4;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{.epsilon = 1e-5};
  std::optional<double> max_gradient_norm = 0.5;
  std::optional<double> max_gradient_value{};
  std::optional<NetworkOptions> critic_network{};
  std::optional<Schedule> critic_learning_rate{};
  std::optional<AnyOptimizer> critic_optimizer{};
  std::vector<std::string> critic_only{};
  std::int64_t batch_size = 64;
  double lambda = 0.95;
  Schedule entropy_coefficient = 0;
  double value_coefficient = 0.5;
  DistributionOptions distribution{};
  std::optional<bool> shared_trunk{};
  bool normalize_observations = false;
  bool normalize_rewards = false;
  std::int64_t rollout_steps = 2048;
  std::int64_t epochs = 10;
  Schedule clip_range = 0.2;
  std::optional<double> value_clip_range{};
  std::optional<double> target_kl{};
  bool normalize_advantages = true;
  std::optional<std::int64_t> sequence_steps{};
  std::optional<double> advantage_floor{};
  std::optional<double> adaptive_kl{};

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    detail::add_critic_fields(table, *this);
    table.add("batch_size", batch_size, "Steps in a minibatch.", detail::a_count);
    table.add("lambda", lambda, "GAE's trade of bias (0) against variance (1).",
              Range::between(0, 1));
    detail::add_on_policy_fields(table, *this);
    detail::add_epoch_fields(table, *this);
    table.add("clip_range", clip_range, "How far an action's probability ratio may move from 1.",
              Range::at_least(0));
    table.add("value_clip_range", value_clip_range,
              "How far a value may move in one rollout, in units of reward.", Range::above(0));
    table.add("target_kl", target_kl, "Leaves a rollout once the KL passes 1.5 times this.",
              Range::above(0));
    table.add("normalize_advantages", normalize_advantages, "Standardises them in each minibatch.");
    table.add("sequence_steps", sequence_steps,
              "How far back a recurrent policy's gradient reaches. Unset: 32.", detail::a_count);
    table.add("advantage_floor", advantage_floor,
              "The least divisor of the advantages, as a share of the returns' root mean square.",
              Range::above(0));
    table.add("adaptive_kl", adaptive_kl,
              "Lowers the policy's learning rate until the mean KL of its updates is this.",
              Range::above(0));
    if (sequence_steps && !network.recurrent)
      table.refuse("has sequence_steps, which needs network.recurrent");
    if (advantage_floor && (!normalize_advantages || batch_size < 2))
      table.refuse("has advantage_floor, which needs normalize_advantages and a batch_size over 1");
  }
};

namespace detail {

template <Backend B>
class PpoAlgorithm : public PolicyGradientAlgorithm<B> {
 public:
  using Options = PpoOptions;

  PpoAlgorithm(const NetworkFactory<B>& networks, const Options& options)
      : PolicyGradientAlgorithm<B>(networks, options), options_(options) {}

  static EpochPlan plan(const Options& options) {
    return {.rollout_steps = options.rollout_steps,
            .epochs = options.epochs,
            .batch_size = options.batch_size,
            .sequence_steps = options.sequence_steps.value_or(32),
            .gather_observations = false,
            .values_from_acting = options.shared_trunk.value_or(false)};
  }

  void declare(StateDict& state) {
    PolicyGradientAlgorithm<B>::declare(state);
    add_if(options_.adaptive_kl.has_value(), state, "rate_factor", rate_factor_);
  }

  /// Once for each rollout: the advantages (equations 11 and 12 of the paper).
  void prepare(const RolloutBatch& rollout) { gae(rollout, static_cast<float>(options_.lambda)); }

  /// One gradient step on the clipped objective (equation 7) and the value error. `backward`
  /// weights the value error and adds the entropy bonus, which makes equation 9.
  Flow update(const Minibatch& batch, const Update& update) {
    const auto clip = static_cast<float>(options_.clip_range.at(update.steps()));
    const auto value_clip = static_cast<float>(options_.value_clip_range.value_or(infinity));
    if (options_.normalize_advantages) standardize_advantages(batch, update);

    const PolicyLosses mean = this->backward(batch, update, [=](const PolicyStep& step) {
      return StepLoss{
          .policy = clipped_surrogate(step.ratio, step.advantage, clip),
          .value = clipped_squared_error(step.value, step.old_value, step.target, value_clip),
          .clipped = std::abs(step.ratio - 1) > clip};
    });
    update.log("train/clip_fraction", mean.clip_fraction);
    update.log("train/clip_range", clip);

    if (options_.adaptive_kl) adapt_rate(mean.kl / *options_.adaptive_kl);
    if (mean.kl > 1.5 * options_.target_kl.value_or(infinity)) return Flow::stop;
    this->optimize(update);
    return Flow::proceed;
  }

 private:
  /// Over a rollout the rate rises by half at most, but it can fall much faster.
  void adapt_rate(double kl_over_target) {
    const double updates = static_cast<double>(options_.epochs) *
                           std::ceil(static_cast<double>(options_.rollout_steps) /
                                     static_cast<double>(options_.batch_size));
    const double change = std::pow(1.5, (std::max)(1 - kl_over_target, -8.0) / updates);
    if (std::isfinite(change)) rate_factor_ = std::clamp(rate_factor_ * change, 1e-4, 1.0);
    this->scale_policy_rate(rate_factor_);
  }

  /// Once a task is solved, the advantages are only the value network's error. The floor keeps
  /// that noise from being scaled up to the size of a real signal.
  void standardize_advantages(const Minibatch& batch, const Update& update) const {
    if (!options_.advantage_floor) return update.standardize(batch.advantages);
    std::array<double, 3> moments{};
    auto& [mean, mean_square, mean_square_return] = moments;
    for (Index row = 0; row < batch.rows(); ++row) {
      mean += batch.advantages[row];
      mean_square += double{batch.advantages[row]} * batch.advantages[row];
      mean_square_return += double{batch.returns[row]} * batch.returns[row];
    }
    update.average(moments);
    const double least = *options_.advantage_floor * std::sqrt(mean_square_return);
    if (mean_square - mean * mean >= least * least) return update.standardize(batch.advantages);
    for (float& advantage : batch.advantages)
      advantage = static_cast<float>((advantage - mean) / (least + 1e-8));
  }

  Options options_;
  double rate_factor_ = 1;
};

}  // namespace detail

/// PPO, for any action. `model()` is its `PolicyAndBaseline`.
template <Backend B = DefaultBackend>
class Ppo : public AgentOf<detail::PpoAlgorithm, B> {
 public:
  explicit Ppo(const EnvironmentSpec& environment, const PpoOptions& options = {},
               const B& backend = {})
      : Ppo::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
