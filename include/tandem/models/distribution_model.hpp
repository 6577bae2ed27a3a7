#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tandem/models/detail/action_distribution.hpp"
#include "tandem/models/detail/checks.hpp"
#include "tandem/nn/network.hpp"

namespace tandem {

struct DistributionOptions {
  /// Where a Gaussian's deviation starts, in the action's units. Unset means 1.
  std::optional<double> initial_deviation{};

  void fields(Fields& table) {
    table.add("initial_deviation", initial_deviation,
              "A Gaussian's first deviation, in the action's units. Unset: 1.",
              Range::between(1e-6, 1e6));
  }
};

/// Each row's log-probability of its action, and its entropy.
struct Likelihood {
  std::span<const float> log_probs{};
  std::span<const float> entropies{};
};

/// The gradient of a loss: sum(log_probs * log-probability) - entropy_bonus * mean entropy.
struct PolicyGradient {
  std::span<const float> log_probs{};
  double entropy_bonus = 0;
  /// Each row's share of the mean entropy. Empty means equal shares.
  std::span<const float> shares{};
};

namespace detail {

/// The distribution of each field of the action.
std::vector<Decoding> stochastic_decodings(const EnvironmentSpec& spec,
                                           const DistributionOptions& options);

}  // namespace detail

/// A stochastic policy: categorical over integer elements and Gaussian over real ones. The network
/// gives the logits and the means; the log-deviations are a parameter of their own.
/// Actions are a choice numbered from 0, or a real number before it is clipped to its bounds.
template <Network N>
class DistributionModel {
 public:
  DistributionModel(const EnvironmentSpec& spec, N network, const DistributionOptions& options = {})
      : network_(std::move(network)),
        recorded_(detail::RowLayout(spec, network_.spec().history),
                  {spec, detail::stochastic_decodings(spec, options)}),
        passing_(recorded_),
        log_deviation_("log_deviation", filled(recorded_.heads().deviations(),
                                               std::log(options.initial_deviation.value_or(1)))) {
    detail::require_outputs("the policy network", network_.spec(), recorded_.heads().outputs());
  }

  N& network() { return network_; }
  /// One for each Gaussian element.
  const Parameter<>& log_deviation() const { return log_deviation_; }

  /// Draws an action into each row of `actions`.
  void sample(const NetworkInput& input, Random& random, MatrixView actions) {
    detail::require_actions(actions, input.observations.rows(), passing_.heads().size());
    evaluate(input);
    for (Index row = 0; row < actions.rows(); ++row) passing_.sample(row, random, actions.row(row));
  }

  /// The mean over the rows of KL(this || other).
  template <Network Other>
  double kl(const NetworkInput& input, DistributionModel<Other>& other) {
    if (other.passing_.heads().size() != passing_.heads().size() ||
        other.passing_.heads().outputs() != passing_.heads().outputs()) {
      detail::refuse("KL needs two models of one action space");
    }
    evaluate(input);
    other.evaluate(input);
    double total = 0;
    for (Index row = 0; row < input.observations.rows(); ++row)
      total += passing_.kl(row, other.passing_);
    return total / static_cast<double>(input.observations.rows());
  }

  /// The result lives until the next call.
  Likelihood forward(const NetworkInput& input, ConstMatrixView actions) {
    const Index rows = input.observations.rows();
    detail::require_actions(actions, rows, recorded_.heads().size());
    recorded_.set(network_.forward(input, Gradient::parameters), input.observations,
                  log_deviation_.values().span());
    actions_.assign(actions);
    log_probs_.resize(rows);
    entropies_.resize(rows);
    recorded_.score(actions_, log_probs_, entropies_);
    return {log_probs_, entropies_};
  }

  /// After `forward`: leaves the loss's gradient in the network and the log-deviations.
  void backward(const PolicyGradient& gradient) {
    const Index rows = actions_.rows();
    detail::require_rows("gradients", std::ssize(gradient.log_probs), rows);
    if (!gradient.shares.empty()) detail::require_rows("shares", std::ssize(gradient.shares), rows);
    entropy_weights_.resize(rows);
    for (Index row = 0; row < rows; ++row) {
      const float share =
          gradient.shares.empty() ? 1 / static_cast<float>(rows) : gradient.shares[row];
      entropy_weights_[row] = static_cast<float>(-gradient.entropy_bonus) * share;
    }
    output_gradient_.resize(rows, network_.spec().outputs);
    recorded_.gradient(actions_, gradient.log_probs, entropy_weights_, output_gradient_,
                       log_deviation_.gradient().span());
    network_.backward(output_gradient_);
  }

 private:
  template <Network Other>
  friend class DistributionModel;

  static ArrayData filled(Index size, double value) {
    return {{size}, std::vector(size, static_cast<float>(value))};
  }
  void evaluate(const NetworkInput& input) {
    passing_.set(network_.evaluate(input), input.observations, log_deviation_.values().span());
  }

  N network_;
  detail::ActionDistribution recorded_;
  detail::ActionDistribution passing_;
  Parameter<> log_deviation_;
  Matrix actions_;
  std::vector<float> log_probs_;
  std::vector<float> entropies_;
  std::vector<float> entropy_weights_;
  Matrix output_gradient_;
};

}  // namespace tandem
