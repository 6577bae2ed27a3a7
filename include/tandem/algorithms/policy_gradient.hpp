#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "tandem/algorithms/detail/policy_block.hpp"
#include "tandem/algorithms/exploration.hpp"
#include "tandem/algorithms/network_factory.hpp"
#include "tandem/algorithms/options.hpp"
#include "tandem/algorithms/policies.hpp"
#include "tandem/drivers/update.hpp"
#include "tandem/models/policy_and_baseline.hpp"

namespace tandem {

/// One step of a batch, as the networks see it now.
struct PolicyStep {
  /// Of the action that was taken.
  float log_prob = 0;
  /// That action's probability now, over its probability when it was drawn.
  float ratio = 1;
  float value = 0;
  /// The batch's `values`, `advantages` and `returns` for this step.
  float old_value = 0;
  float advantage = 0;
  float target = 0;
};

/// One step's losses, each with its derivative.
struct StepLoss {
  /// The derivative is at the log-probability.
  LossTerm policy{};
  /// The derivative is at the value.
  LossTerm value{};
  /// For a loss that clips its ratio: whether it did.
  bool clipped = false;
};

/// Means over the steps of a batch.
struct PolicyLosses {
  double policy = 0;
  double value = 0;
  double entropy = 0;
  /// An estimate of the KL divergence between the policy that acted and the current one.
  double kl = 0;
  /// The share of the steps that were `clipped`.
  double clip_fraction = 0;
};

/// A base for algorithms such as A2C, PPO and IMPALA. It has a stochastic policy for any action, a
/// value function and their optimizer. It supplies every member of an `Algorithm` but `Options`,
/// `plan`, `update` and `prepare`. The options need the members of `PolicyGradientOptions`.
///
/// An update calls `backward` with its loss for one step, and then `optimize`. The total loss is
/// the mean of policy + value_coefficient * value - entropy_coefficient * entropy.
///
/// The functions that you give to `backward` must only read what they capture. Tandem may call them
/// for the steps in any order, in blocks of rows, and on several threads.
template <Backend B>
class PolicyGradientAlgorithm {
 public:
  using Model = PolicyAndBaseline<typename B::Network>;

  /// Tanh layers with orthogonal weights, and a shared trunk only for a recurrent network.
  static void set_defaults(auto& options) {
    options.shared_trunk =
        options.shared_trunk.value_or(options.network.recurrent && !has_own_critic(options));
    detail::resolve(options.network, {Activation::tanh, Initializer::orthogonal, 0.01});
    if (options.critic_network)
      detail::resolve(*options.critic_network, {Activation::tanh, Initializer::orthogonal, 1});
  }

  static PolicySpec policy(const EnvironmentSpec& environment, const auto& options) {
    const bool shared = options.shared_trunk.value_or(false);
    if (shared && has_own_critic(options)) {
      detail::refuse(
          "with shared_trunk there is no separate critic for critic_network, critic_learning_rate, "
          "critic_optimizer or critic_only; leave out one or the other");
    }
    if (options.critic_network && options.critic_network->recurrent)
      detail::refuse(
          "a separate critic cannot be recurrent; use a recurrent network with shared_trunk");
    if (detail::has_dropout(options.network)) {
      detail::refuse(
          "dropout in a stochastic policy would falsify its probability ratios; use "
          "entropy_coefficient, or put the dropout in critic_network");
    }
    detail::stochastic_heads(environment, options.distribution);
    PolicySpec spec =
        detail::policy_of(environment, options, shared ? 1 : 0, [&](const Field& field) {
          return detail::stochastic_decoding(field, options.distribution);
        });
    spec.kind = detail::PolicyKind::stochastic;
    return spec;
  }

  static SampleFromPolicy exploration(const auto& /*options*/) { return {}; }

  void declare(StateDict& state) {
    state.add_policy(model_.policy.network(), model_.policy.log_deviation());
    if (model_.baseline) state.add("baseline", model_.baseline->network());
    state.add("main", descent_);
  }

  std::span<const float> values(const NetworkInput& input) {
    return model_.baseline ? model_.baseline->evaluate({input.observations})
                           : model_.policy.values(input);
  }

  Model& model() { return model_; }

 protected:
  PolicyGradientAlgorithm(const NetworkFactory<B>& networks, const auto& options)
      : model_{{networks.environment(), networks.policy(), options.distribution},
               make_baseline(networks, options)},
        descent_(clipping_of(options)),
        scratch_{detail::PolicyBlock(
            {detail::RowLayout(networks.environment(), options.history_len),
             detail::stochastic_heads(networks.environment(), options.distribution)})},
        entropy_coefficient_(options.entropy_coefficient),
        value_coefficient_(options.value_coefficient),
        first_log_deviation_(
            static_cast<float>(std::log(options.distribution.initial_deviation.value_or(1)))) {
    descent_.add(model_.policy.network(), options.optimizer, options.learning_rate);
    descent_.add(model_.policy.log_deviation(), options.optimizer, options.learning_rate);
    if (model_.baseline) detail::add_critic(descent_, model_.baseline->network(), options);
  }

  /// Under an `EpochPlan`: leaves the gradient of the total loss in the networks, and logs the
  /// losses. `loss` takes a `PolicyStep` and returns a `StepLoss`.
  template <class StepFunction>
  PolicyLosses backward(const Minibatch& batch, const Update& update, const StepFunction& loss) {
    return backward_in_blocks(batch, batch.rows(), update, loss,
                              [](const detail::RowBlock& block, detail::PolicyBlock& own) {
                                own.segments.assign(1, {.steps = block.rows});
                              });
  }

  /// Under a `RolloutPlan`: the same, after `estimate(block, ratios)` has filled the advantages and
  /// the returns. The block is a `RolloutBatch` of whole segments with the networks' current
  /// values, and `ratios` has each of its rows' probability ratio. A segment's `next` is set only
  /// if that one is in the block too.
  template <class EstimateFunction, class StepFunction>
  PolicyLosses backward(const RolloutBatch& rollout, const Update& update,
                        const EstimateFunction& estimate, const StepFunction& loss) {
    return backward_in_blocks(rollout, rollout.steps(), update, loss,
                              [&](const detail::RowBlock& block, detail::PolicyBlock& own) {
                                estimate(own.part_of(rollout, block),
                                         std::span<const float>(own.ratios));
                              });
  }
  /// A whole rollout has no advantages yet, so it needs `estimate`.
  template <class StepFunction>
  PolicyLosses backward(const RolloutBatch&, const Update&, const StepFunction&) = delete;

  /// One step of the optimizer, along the gradient that `backward` left. An entropy bonus would
  /// widen a Gaussian without end, so each deviation is then kept from 1e-6 to 100. Those limits
  /// grow with an `initial_deviation` beyond 1, and shrink with one below it.
  void optimize(const Update& update) {
    update.step_and_log(descent_);
    const std::span<float> logs = model_.policy.log_deviation().values().span();
    if (logs.empty()) return;
    double sum = 0;
    for (float& log_deviation : logs) {
      log_deviation =
          std::clamp(log_deviation, (std::min)(first_log_deviation_, 0.0F) - std::log(1e6F),
                     (std::max)(first_log_deviation_, 0.0F) + std::log(100.0F));
      sum += std::exp(log_deviation);
    }
    update.log("train/std", sum / static_cast<double>(logs.size()));
  }

  /// From now on the policy's network learns at that multiple of its rate. A separate critic and
  /// the log-deviations keep theirs.
  void scale_policy_rate(double factor) { scale_first_rate(descent_, factor); }

 private:
  /// A block sums the members of `PolicyLosses`, and then the gradient at each log-deviation.
  static constexpr Index loss_count = 5;

  static bool has_own_critic(const auto& options) {
    return options.critic_network || options.critic_learning_rate || options.critic_optimizer ||
           !options.critic_only.empty();
  }

  static auto make_baseline(const NetworkFactory<B>& networks, const auto& options)
      -> decltype(Model::baseline) {
    if (options.shared_trunk.value_or(false)) return std::nullopt;
    NetworkOptions same = options.network;
    // Small last weights make the first policy nearly uniform, and a value has no use for that.
    same.output_scale.reset();
    same.recurrent.reset();
    return NetworkBaseline(networks.critic({.options = options.critic_network.value_or(same)}));
  }

  /// Runs the two at once, where there are threads and a separate baseline.
  template <class OfPolicy, class OfBaseline>
  void both_networks(Index rows, const OfPolicy& of_policy, const OfBaseline& of_baseline) {
    detail::parallel_for(model_.baseline ? 2 : 1, detail::work_of(model_.policy.network(), rows),
                         [&](Index i) { i == 0 ? of_policy() : of_baseline(); });
  }

  /// `find_segments` leaves the block's segments in its scratch, with their advantages ready. Rows
  /// that are no step of any segment have no share in the loss.
  template <class StepFunction, class FindSegments>
  PolicyLosses backward_in_blocks(const Minibatch& batch, Index steps, const Update& update,
                                  const StepFunction& loss, const FindSegments& find_segments) {
    auto& policy = model_.policy.network();
    const double entropy_weight = entropy_coefficient_.at(update.steps());
    const float share = 1 / static_cast<float>(steps);
    const auto learn = [&](const detail::RowBlock& block, detail::PolicyBlock& own) {
      ConstMatrixView outputs;
      ConstMatrixView values;
      both_networks(
          block.rows, [&] { outputs = block.forward(policy, block.input); },
          [&] { values = block.forward(model_.baseline->network(), {block.input.observations}); });
      block.wait();
      own.score(block, batch, {outputs, values, model_.policy.log_deviation().values().span()});
      find_segments(block, own);
      add_losses(block, batch, own, loss, share);
      both_networks(
          block.rows,
          [&] {
            block.backward(policy, own.gradient(static_cast<float>(-entropy_weight) * share,
                                                block.sums.subspan(loss_count)));
          },
          [&] { block.backward(model_.baseline->network(), detail::as_column(own.at_values)); });
    };

    const std::span<float> at_log_deviations = model_.policy.log_deviation().gradient().span();
    scratch_.front().start(blocks_, batch, loss_count + std::ssize(at_log_deviations)).add(policy);
    if (model_.baseline) blocks_.add(model_.baseline->network());
    const std::span<const double> sums = blocks_.run(scratch_, learn);
    for (std::size_t i = 0; i < at_log_deviations.size(); ++i)
      at_log_deviations[i] = static_cast<float>(sums[loss_count + i]);
    return log_means(sums, entropy_weight, update);
  }

  /// Leaves the derivatives in `own`, and the sums in the block.
  template <class StepFunction>
  void add_losses(const detail::RowBlock& block, const Minibatch& batch, detail::PolicyBlock& own,
                  const StepFunction& loss, float share) const {
    const float value_share = share * static_cast<float>(value_coefficient_);
    const std::span<const float> log_probs = own.distribution.log_probs();
    const std::span<const float> entropies = own.distribution.entropies();
    PolicyLosses sum;
    for (const RolloutSegment& segment : own.segments) {
      for (Index row = segment.first_row; row < segment.first_row + segment.steps; ++row) {
        const Index step = block.first + row;
        const StepLoss term =
            loss(PolicyStep{log_probs[row], own.ratios[row], own.values[row], batch.values[step],
                            batch.advantages[step], batch.returns[step]});
        own.at_log_probs[row] = share * term.policy.gradient;
        own.at_values[row] = value_share * term.value.gradient;

        sum.policy += term.policy.value;
        sum.value += term.value.value;
        sum.entropy += entropies[row];
        sum.kl += own.ratios[row] - 1 - (log_probs[row] - batch.extras(step, 0));
        sum.clip_fraction += term.clipped ? 1 : 0;
      }
    }
    std::ranges::copy(std::array{sum.policy, sum.value, sum.entropy, sum.kl, sum.clip_fraction},
                      block.sums.begin());
  }

  PolicyLosses log_means(std::span<const double> sums, double entropy_weight,
                         const Update& update) const {
    std::array<double, loss_count> all{};
    std::copy_n(sums.begin(), loss_count, all.begin());
    update.average(all);
    const PolicyLosses mean{all[0], all[1], all[2], all[3], all[4]};
    update.log("train/loss",
               mean.policy - entropy_weight * mean.entropy + value_coefficient_ * mean.value);
    update.log("train/policy_gradient_loss", mean.policy);
    update.log("train/value_loss", mean.value);
    update.log("train/entropy_loss", -mean.entropy);
    update.log("train/approx_kl", mean.kl);
    return mean;
  }

  Model model_;
  Descent descent_;
  detail::Blocks blocks_;
  std::vector<detail::PolicyBlock> scratch_;
  Schedule entropy_coefficient_;
  double value_coefficient_;
  float first_log_deviation_;
};

}  // namespace tandem
