#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tandem/math/distributions.hpp"
#include "tandem/models/detail/action_distribution.hpp"
#include "tandem/models/detail/checks.hpp"
#include "tandem/nn/network.hpp"

namespace tandem {

enum class Distribution : std::uint8_t {
  bernoulli,
  categorical,
  gaussian,
  beta,
  squashed_gaussian
};
constexpr std::array<std::string_view, 5> names_of(Distribution /*distribution*/) {
  return {"bernoulli", "categorical", "gaussian", "beta", "squashed_gaussian"};
}

/// Which distribution describes each field of an action. Unless told otherwise a bool is Bernoulli,
/// an integer categorical, a bounded real Beta and any other real Gaussian.
struct DistributionOptions {
  static constexpr std::string_view shorthand = "type";

  /// For every field that it can describe.
  std::optional<Distribution> type{};
  std::map<std::string, Distribution> by_field{};
  /// Where a Gaussian's deviation starts, before any squashing. Unset means 1.
  std::optional<double> initial_deviation{};

  void fields(Fields& table);
};

/// Each row's log-probability of its action, and its entropy.
struct Likelihood {
  std::span<const float> log_probs{};
  std::span<const float> entropies{};
  /// The state's value, where the network also gives one.
  std::span<const float> values{};
};

/// The gradient of a loss: sum(log_probs * log-probability) - entropy_bonus * mean entropy.
struct PolicyGradient {
  std::span<const float> log_probs{};
  double entropy_bonus = 0;
  /// Each row's share of the mean entropy. Empty means equal shares.
  std::span<const float> shares{};
  /// The gradient at the values, where the network gives them.
  std::span<const float> values{};
};

namespace detail {

Decoding stochastic_decoding(const Field& field, const DistributionOptions& options);
/// Refuses options that do not fit the action.
Heads stochastic_heads(const EnvironmentSpec& spec, const DistributionOptions& options);

}  // namespace detail

/// A stochastic policy, with an independent distribution for each element of the action. The
/// network gives a logit for each choice, one for a Bernoulli, two numbers for a Beta and a mean
/// for a Gaussian, whose log-deviation is a parameter of its own. One further output, if there is
/// one, is the state's value.
///
/// Actions are as the distributions draw them: a choice numbered from 0, a Beta's within [0, 1],
/// and a Gaussian's before it is clipped or squashed.
template <Network N>
class DistributionModel {
 public:
  DistributionModel(const EnvironmentSpec& spec, N network, const DistributionOptions& options = {})
      : network_(std::move(network)),
        recorded_(detail::RowLayout(spec, network_.spec().history),
                  detail::stochastic_heads(spec, options)),
        passing_(recorded_),
        log_deviation_("log_deviation", filled(recorded_.heads().deviations(),
                                               std::log(options.initial_deviation.value_or(1)))) {
    if (!has_values())
      detail::require_outputs("the policy network", network_.spec(), recorded_.heads().outputs());
  }

  N& network() { return network_; }
  /// One for each Gaussian element.
  const Parameter<>& log_deviation() const { return log_deviation_; }

  bool has_values() const { return network_.spec().outputs == recorded_.heads().outputs() + 1; }
  /// Empty unless the network gives values. The result lives until the next call.
  std::span<const float> values(const NetworkInput& input) {
    const ConstMatrixView outputs = network_.evaluate(input);
    if (has_values()) values_.assign(outputs.column_range(outputs.columns() - 1, 1));
    return values_.flat();
  }

  /// Draws an action into each row of `actions`.
  void sample(const NetworkInput& input, Random& random, MatrixView actions) {
    detail::require_actions(actions, input.observations.rows(), passing_.heads().size());
    evaluate(input);
    passing_.sample(random, actions);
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
    return passing_.kl(other.passing_) / static_cast<double>(input.observations.rows());
  }

  /// The result lives until the next call.
  Likelihood forward(const NetworkInput& input, ConstMatrixView actions) {
    const Index rows = input.observations.rows();
    detail::require_actions(actions, rows, recorded_.heads().size());
    const ConstMatrixView outputs = network_.forward(input, Gradient::parameters);
    recorded_.set(outputs, input.observations, log_deviation_.values().span());
    recorded_.score(actions);
    return {recorded_.log_probs(), recorded_.entropies(), recorded_.values()};
  }

  /// After `forward`: leaves the loss's gradient in the network and the log-deviations.
  void backward(const PolicyGradient& gradient) {
    const Index rows = recorded_.rows();
    detail::require_rows("gradients", std::ssize(gradient.log_probs), rows);
    if (!gradient.shares.empty()) detail::require_rows("shares", std::ssize(gradient.shares), rows);
    if (has_values()) detail::require_rows("value gradients", std::ssize(gradient.values), rows);
    if (rows == 0) detail::refuse("each backward() needs its own forward(input) before it");
    entropy_weights_.resize(gradient.entropy_bonus != 0 ? rows : 0);
    for (Index row = 0; row < std::ssize(entropy_weights_); ++row) {
      const float share =
          gradient.shares.empty() ? 1 / static_cast<float>(rows) : gradient.shares[row];
      entropy_weights_[row] = static_cast<float>(-gradient.entropy_bonus) * share;
    }
    network_.backward(recorded_.gradient({gradient.log_probs, entropy_weights_, gradient.values}));
    log_deviation_.gradient().write(recorded_.at_log_deviations());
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
  std::vector<float> entropy_weights_;
  Matrix values_;
};

}  // namespace tandem
