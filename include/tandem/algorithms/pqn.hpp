#pragma once

// Parallelised Q-networks (Gallici et al., 2025): Q(lambda) on fresh rollouts, with layer norm in
// place of a target network and a replay. It departs from the paper in using Adam for RAdam, in
// having no layer norm after convolutions, and in bootstrapping where an episode is truncated.
// Several action elements share one target, as in `QModel`.
//
// Its update uses only the interface of docs/new-algorithm.md.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/exploration.hpp"
#include "tandem/algorithms/options.hpp"
#include "tandem/algorithms/policies.hpp"

namespace tandem {

/// `fields` says what each member does.
struct PqnOptions {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 5e-4;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{};
  std::optional<double> max_gradient_norm = 10;
  std::optional<double> max_gradient_value{};
  std::int64_t batch_size = 128;
  double lambda = 0.65;
  bool normalize_observations = false;
  bool normalize_rewards = false;
  std::int64_t rollout_steps = 1024;
  std::int64_t epochs = 2;
  Schedule epsilon = Schedule::linear(1, 0.05, 50'000);

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    table.add("batch_size", batch_size, "Steps in a minibatch.", detail::a_count);
    table.add("lambda", lambda, "From one-step Q-learning (0) to whole returns (1).",
              Range::between(0, 1));
    detail::add_normalization_fields(table, *this);
    detail::add_epoch_fields(table, *this);
    detail::add_epsilon_field(table, *this);
  }
};

namespace detail {

template <Backend B>
class PqnAlgorithm {
 public:
  using Options = PqnOptions;

  /// Layer norm is what keeps it stable, so hidden layers always have it.
  static void set_defaults(Options& options) {
    if (!options.network.module && !options.network.hidden.empty())
      options.network.layer_norm = true;
  }
  static PolicySpec policy(const EnvironmentSpec& environment, const Options& options) {
    if (has_dropout(options.network))
      refuse(
          "pqn learns in evaluation mode, where dropout would do nothing; leave it out, or use "
          "dqn");
    return q_policy("pqn", environment, options);
  }
  static EpsilonGreedy exploration(const Options& options) { return {options.epsilon, 0}; }
  static EpochPlan plan(const Options& options) {
    return {.rollout_steps = options.rollout_steps,
            .epochs = options.epochs,
            .batch_size = options.batch_size};
  }

  PqnAlgorithm(const NetworkFactory<B>& networks, const Options& options)
      : network_(networks.policy()),
        masks_(networks.masks()),
        descent_(clipping_of(options)),
        lambda_(static_cast<float>(options.lambda)),
        epsilon_(options.epsilon) {
    descent_.add(network_, options.optimizer, options.learning_rate);
    const EnvironmentSpec& spec = networks.environment();
    Element next;
    for (const Field& field : spec.action.fields()) {
      for (Index i = 0; i < field.size(); ++i) {
        next.choices = field.choices(i);
        next.masked = spec.masked && field.kind == Kind::integer;
        elements_.push_back(next);
        next.first_output += next.choices;
        next.first_flag += next.masked ? next.choices : 0;
      }
    }
  }

  void declare(StateDict& state) {
    state.add_policy(network_);
    state.add("main", descent_);
  }

  /// A state's value is its greatest legal Q value.
  std::span<const float> values(const NetworkInput& input) {
    const ConstMatrixView q = network_.evaluate({input.observations});
    values_.assign(q.rows(), 0);
    for (Index row = 0; row < q.rows(); ++row) {
      for (const Element& element : elements_)
        values_[row] += element.greatest(q.row(row), masks_.of(input.observations.row(row)));
      values_[row] /= static_cast<float>(elements_.size());
    }
    return values_;
  }

  /// With those values, GAE's returns are Peng's Q(lambda) returns.
  void prepare(const RolloutBatch& rollout) { gae(rollout, lambda_); }

  /// One step on half the squared error of the Q values that were chosen.
  Flow update(const Minibatch& batch, const Update& update) {
    const ConstMatrixView q = network_.forward({batch.input.observations}, Gradient::parameters);
    const auto count = static_cast<float>(elements_.size());
    gradient_.resize(q.rows(), q.columns());
    gradient_.fill(0);
    double loss = 0;
    for (Index row = 0; row < q.rows(); ++row) {
      for (Index i = 0; i < std::ssize(elements_); ++i) {
        const Index chosen = elements_[i].first_output + static_cast<Index>(batch.actions(row, i));
        const float error = q(row, chosen) - batch.returns[row];
        gradient_(row, chosen) = error / (count * static_cast<float>(q.rows()));
        loss += error * error / (2 * count);
      }
    }
    network_.backward(gradient_);
    update.average({&loss, 1});
    update.step_and_log(descent_);

    update.log("train/loss", loss);
    update.log("rollout/exploration_rate", epsilon_.at(update.steps()));
    return Flow::proceed;
  }

  typename B::Network& model() { return network_; }

 private:
  /// Where one element of the action has its Q values, and its flags in a mask.
  struct Element {
    Index first_output = 0;
    Index first_flag = 0;
    Index choices = 0;
    bool masked = false;

    float greatest(std::span<const float> q, std::span<const std::uint8_t> mask) const {
      std::optional<float> best;
      for (Index i = 0; i < choices; ++i) {
        if ((!masked || mask[first_flag + i] != 0) && (!best || q[first_output + i] > *best))
          best = q[first_output + i];
      }
      return best.value_or(0);  // Only a terminal state has no legal action.
    }
  };

  typename B::Network network_;
  ActionMasks masks_;
  Descent descent_;
  float lambda_;
  Schedule epsilon_;
  std::vector<Element> elements_;
  std::vector<float> values_;
  Matrix gradient_;
};

}  // namespace detail

/// PQN, for discrete actions. `model()` is its Q network.
template <Backend B = DefaultBackend>
class Pqn : public AgentOf<detail::PqnAlgorithm, B> {
 public:
  explicit Pqn(const EnvironmentSpec& environment, const PqnOptions& options = {},
               const B& backend = {})
      : Pqn::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
