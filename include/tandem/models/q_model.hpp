#pragma once

#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tandem/math/distributions.hpp"
#include "tandem/math/losses.hpp"
#include "tandem/models/detail/checks.hpp"
#include "tandem/models/detail/heads.hpp"
#include "tandem/models/detail/quantile_spreads.hpp"
#include "tandem/models/state_dict.hpp"
#include "tandem/nn/detail/blocks.hpp"
#include "tandem/nn/target_sync.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem {

struct QModelOptions {
  /// The online network picks the next action and the target values it (van Hasselt et al., 2016).
  bool double_q = true;
  AnyLoss loss = Huber{};
  TargetSyncOptions target{};
  /// The network's outputs are advantages, and one more is the state's value (Wang et al., 2016).
  bool dueling = false;
  /// The target values an epsilon-greedy next action, as Expected Sarsa does. 0 is Q-learning.
  double target_epsilon = 0;
  /// After the Q values, the network has `count` further outputs for each (Dabney et al., 2018).
  /// Their differences from their own mean are those of the quantiles from the Q value.
  std::optional<QuantileOptions> quantiles{};

  void fields(Fields& table) {
    table.add("loss", loss, "The loss on the error of a Q value.");
    table.add("target_epsilon", target_epsilon, "The chance of a random next action in the target.",
              Range::between(0, 1));
    table.add("quantiles", quantiles, "Learns each return's distribution.");
  }
};

namespace detail {

/// What a Q network has after its output for each choice.
inline Index extra_q_outputs(const Heads& heads, const QModelOptions& options) {
  return (options.quantiles ? options.quantiles->count * heads.outputs() : 0) +
         (options.dueling ? 1 : 0);
}

}  // namespace detail

/// What a batch of Q learning came to.
struct QReport {
  double loss = 0;
  double mean_value = 0;
  /// The size of each row's error. Lives until the model's next backward pass.
  std::span<const float> errors{};
};

/// Q values of discrete actions, with a target network. The network has an output for each choice
/// of each element of the action. Several elements share one target, the mean of their best values
/// (Tavakoli et al., 2018).
template <Network N>
class QModel {
 public:
  QModel(const EnvironmentSpec& spec, N network, QModelOptions options = {})
      : options_(detail::validated(std::move(options))),
        layout_(spec, network.spec().history),
        heads_(spec, std::vector(spec.action.fields().size(), detail::Decoding::categorical)),
        online_(std::move(network)),
        target_(online_.twin()),
        sync_(online_, target_, options_.target) {
    detail::require_outputs("the Q network", online_.spec(),
                            heads_.outputs() + detail::extra_q_outputs(heads_, options_));
    if (options_.quantiles) scratch_.front().spreads.emplace(heads_.outputs(), *options_.quantiles);
  }

  N& online() { return online_; }
  N& target() { return target_; }
  TargetSync<N>& sync() { return sync_; }

  /// reward + discount * the value of the best legal next action. The mean over the legal actions
  /// takes the share `target_epsilon` of that value. Lives until the next call.
  std::span<const float> targets(const Transitions& batch) {
    start(batch).run(scratch_, [&](const detail::RowBlock& block, Scratch& own) {
      find_targets(block, batch, own, [] {}, 0);
    });
    return targets_;
  }

  /// Leaves the gradient of the mean loss in the online network.
  QReport backward(const Transitions& batch) {
    detail::Blocks& blocks = start(batch);
    errors_.assign(targets_.size(), 0);
    const std::span<const double> sums =
        blocks.run(scratch_, [&](const detail::RowBlock& block, Scratch& own) {
          ConstMatrixView values;
          find_targets(
              block, batch, own, [&] { values = block.forward(online_, block.input); },
              detail::work_of(online_, block.rows));
          find_gradient(block, batch, values, own);
          block.backward(online_, own.gradient);
        });
    return {.loss = sums[0],
            .mean_value = sums[1] / static_cast<double>(std::ssize(targets_) * heads_.size()),
            .errors = errors_};
  }

  /// For an algorithm that acts with this model: the online network as its policy, and the target.
  void declare(StateDict& state) {
    state.add_policy(online_);
    state.add_target("target", target_, sync_, online_);
  }

 private:
  struct Scratch {
    std::vector<float> td_errors;
    Matrix gradient;
    std::optional<detail::QuantileSpreads> spreads;
  };

  /// The blocks' sums are the loss and the values.
  detail::Blocks& start(const Transitions& batch) {
    targets_.resize(detail::checked_rows(batch, heads_.size()));
    blocks_.start({batch.observations}, 2).add(online_).add(target_);
    return detail::is_stock(options_.loss) ? blocks_ : blocks_.in_turn();
  }

  /// `other` is a pass of the online network, which may run while the target's does.
  template <class Pass>
  void find_targets(const detail::RowBlock& block, const Transitions& batch, Scratch& own,
                    const Pass& other, Index work) {
    const NetworkInput next_input{block.of(batch.next_observations)};
    ConstMatrixView choosing;
    ConstMatrixView values;
    if (options_.double_q) choosing = block.evaluate(online_, next_input);
    detail::parallel_for(2, work, [&](Index i) {
      if (i == 0) other();
      if (i == 1) values = block.evaluate(target_, next_input);
    });
    block.wait();
    if (!options_.double_q) choosing = values;
    const auto epsilon = static_cast<float>(options_.target_epsilon);
    if (own.spreads) own.spreads->start(block.rows);
    for (Index row = 0, step = block.first; row < block.rows; ++row, ++step) {
      const detail::Mask mask = layout_.mask(next_input.observations.row(row));
      float next = 0;
      for (const detail::Head& head : heads_) {
        const detail::Mask legal = head.legal(mask);
        const Index best = detail::masked_argmax(head.of(choosing.row(row)), legal);
        const float greedy = q_value(values.row(row), head, best);
        if (own.spreads)
          own.spreads->add_to_target(row, values.row(row), head.first + best,
                                     batch.discounts[step] / head_count());
        next += greedy;
        if (epsilon > 0) next += epsilon * (mean_q_value(values.row(row), head, legal) - greedy);
      }
      targets_[step] = batch.rewards[step] + batch.discounts[step] * next / head_count();
      if (own.spreads) targets_[step] += own.spreads->truncate_target(row);
    }
  }

  void find_gradient(const detail::RowBlock& block, const Transitions& batch,
                     ConstMatrixView values, Scratch& own) {
    const ConstMatrixView actions = block.of(batch.actions);
    const double share = 1 / static_cast<double>(std::ssize(targets_) * heads_.size());
    own.gradient.resize(block.rows, values.columns());
    own.gradient.fill(0);
    own.td_errors.resize(block.rows);
    double value_sum = 0;
    for (Index i = 0; i < heads_.size(); ++i) {
      for (Index row = 0; row < block.rows; ++row) {
        const float value =
            q_value(values.row(row), heads_[i], heads_.checked_choice(i, actions(row, i)));
        own.td_errors[row] = value - targets_[block.first + row];
        errors_[block.first + row] += std::abs(own.td_errors[row]) / head_count();
        value_sum += value;
      }
      const std::span<const float> weights = block.of(batch.weights);
      block.sums[0] +=
          own.spreads
              ? own.spreads->regress({values, heads_[i].first, actions.column_range(i, 1), weights},
                                     options_.loss, share, own.td_errors, own.gradient)
              : detail::weighted_loss(options_.loss, own.td_errors, weights, share);
      for (Index row = 0; row < block.rows; ++row)
        add_gradient(own.gradient.row(row), heads_[i], static_cast<Index>(actions(row, i)),
                     own.td_errors[row]);
    }
    block.sums[1] = value_sum;
  }

  float q_value(std::span<const float> outputs, const detail::Head& head, Index choice) const {
    const std::span<const float> own = head.of(outputs);
    if (!options_.dueling) return own[choice];
    return outputs.back() + own[choice] -
           std::accumulate(own.begin(), own.end(), 0.0F) / static_cast<float>(head.width);
  }

  float mean_q_value(std::span<const float> outputs, const detail::Head& head,
                     detail::Mask legal) const {
    float sum = 0;
    float count = 0;
    for (Index choice = 0; choice < head.width; ++choice) {
      if (!legal.empty() && legal[choice] == 0) continue;
      sum += q_value(outputs, head, choice);
      ++count;
    }
    return sum / count;
  }

  void add_gradient(std::span<float> at_outputs, const detail::Head& head, Index choice,
                    float at_value) const {
    head.of(at_outputs)[choice] += at_value;
    if (!options_.dueling) return;
    at_outputs.back() += at_value;
    for (float& advantage : head.of(at_outputs))
      advantage -= at_value / static_cast<float>(head.width);
  }

  float head_count() const { return static_cast<float>(heads_.size()); }

  QModelOptions options_;
  detail::RowLayout layout_;
  detail::Heads heads_;
  N online_;
  N target_;
  TargetSync<N> sync_;
  std::vector<float> targets_;
  std::vector<float> errors_;
  detail::Blocks blocks_;
  std::vector<Scratch> scratch_ = std::vector<Scratch>(1);
};

}  // namespace tandem
