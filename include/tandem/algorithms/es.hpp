#pragma once

// Evolution strategies (Salimans et al., 2017): mirrored Gaussian noise on the weights of a
// deterministic policy, and a step along the noise weighted by the ranks of the returns. It departs
// from the paper in that noise is rebuilt from seeds rather than read from a shared table, and in
// having no virtual batch norm and no cap on episodes.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/options.hpp"
#include "tandem/algorithms/policies.hpp"
#include "tandem/math/detail/centred_ranks.hpp"

namespace tandem {

/// `fields` says what each member does.
struct EsOptions {
  std::int64_t seed = 0;
  double gamma = 1;
  Schedule learning_rate = 0.02;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{};
  std::optional<double> max_gradient_norm{};
  std::optional<double> max_gradient_value{};
  bool normalize_observations = false;
  std::int64_t population = 64;
  double sigma = 0.05;

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    detail::add_normalization_field(table, *this);
    table.add("population", population,
              "Episodes in a generation, in mirrored pairs. More give a truer step.",
              Range::between(2, 1e7));
    table.add("sigma", sigma, "The deviation of the noise on each weight.",
              Range::between(1e-9, 1e6));
    if (population % 2 != 0)
      table.refuse(detail::text("has a population of ", population,
                                ", but mirrored pairs need an even one"));
  }
};

namespace detail {

template <Backend B>
class EsAlgorithm {
 public:
  using Options = EsOptions;

  static void set_defaults(Options& options) {
    resolve(options.network, {.activation = Activation::tanh});
  }
  static PolicySpec policy(const EnvironmentSpec& environment, const Options& options) {
    refuse_recurrence("es", options.network);
    if (any_embedder(options.network,
                     [](const Embedder& one) { return one.batch_norm || one.dropout > 0; })) {
      refuse(
          "es takes no gradient through its network, so batch_norm and dropout would do nothing; "
          "use normalize_observations or layer_norm");
    }
    return deterministic_policy(environment, options);
  }
  static PopulationPlan plan(const Options& options) {
    return {.population = options.population, .sigma = options.sigma};
  }

  EsAlgorithm(const NetworkFactory<B>& networks, const Options& options)
      : network_(networks.policy()), descent_(clipping_of(options)) {
    descent_.add(network_, options.optimizer, options.learning_rate);
  }

  void declare(StateDict& state) {
    state.add_policy(network_);
    state.add("main", descent_);
  }

  /// Fitness shaping: each return becomes its rank, so that no outlier decides the step.
  void prepare(std::span<double> returns) { centre_ranks(returns, order_); }

  void update(std::span<const float> gradient, const Update& update) {
    network_.block().gradient().write(gradient);
    update.step_and_log(descent_);
  }

  typename B::Network& model() { return network_; }

 private:
  typename B::Network network_;
  Descent descent_;
  std::vector<Index> order_;
};

}  // namespace detail

/// Evolution strategies, for any action in episodes that end. `model()` is its network.
template <Backend B = DefaultBackend>
class Es : public AgentOf<detail::EsAlgorithm, B> {
 public:
  explicit Es(const EnvironmentSpec& environment, const EsOptions& options = {},
              const B& backend = {})
      : Es::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
