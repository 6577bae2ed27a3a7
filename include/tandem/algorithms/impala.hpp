#pragma once

// IMPALA (Espeholt et al., 2018). It departs from the paper in that losses are means rather than
// sums, an unroll stops at the end of an episode, and the defaults are Adam and separate networks.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/policy_gradient.hpp"

namespace tandem {

/// `fields` says what each member does.
struct ImpalaOptions {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 5e-4;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{.epsilon = 1e-5};
  std::optional<double> max_gradient_norm = 0.5;
  std::optional<double> max_gradient_value{};
  std::optional<NetworkOptions> critic_network{};
  std::optional<Schedule> critic_learning_rate{};
  std::optional<AnyOptimizer> critic_optimizer{};
  std::vector<std::string> critic_only{};
  std::int64_t batch_size = 256;
  double lambda = 1;
  Schedule entropy_coefficient = 0.01;
  double value_coefficient = 0.5;
  DistributionOptions distribution{};
  std::optional<bool> shared_trunk{};
  bool normalize_observations = false;
  bool normalize_rewards = true;
  std::int64_t unroll_steps = 32;
  double rho_bar = 1;
  double c_bar = 1;
  std::int64_t policy_lag = 1;

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    detail::add_critic_fields(table, *this);
    table.add("batch_size", batch_size,
              "An update takes whole unrolls until it has this many steps.", detail::a_count);
    table.add("lambda", lambda, "Shortens V-trace's traces: less variance, more bias.",
              Range::between(0, 1));
    detail::add_on_policy_fields(table, *this);
    table.add("unroll_steps", unroll_steps, "The most steps of one stream in an unroll.",
              detail::a_count);
    table.add("rho_bar", rho_bar, "The limit on the ratio that weights each step's error.",
              Range::above(0));
    table.add("c_bar", c_bar, "The limit on the ratios that carry errors back in time.",
              Range::above(0));
    table.add("policy_lag", policy_lag,
              "Without sampler threads: how many updates behind the acting weights stay.",
              Range::between(0, 1000));
  }
};

namespace detail {

template <Backend B>
class ImpalaAlgorithm : public PolicyGradientAlgorithm<B> {
 public:
  using Options = ImpalaOptions;

  ImpalaAlgorithm(const NetworkFactory<B>& networks, const Options& options)
      : PolicyGradientAlgorithm<B>(networks, options),
        vtrace_{options.lambda, options.rho_bar, options.c_bar} {}

  static RolloutPlan plan(const Options& options) {
    return {.rollout_steps = options.batch_size,
            .segment_steps = options.unroll_steps,
            .policy_lag = options.policy_lag};
  }

  /// One step of the V-trace actor-critic (section 4.2 of the paper).
  void update(const RolloutBatch& rollout, const Update& update) {
    const auto estimate = [&](const RolloutBatch& block, std::span<const float> ratios) {
      for (const RolloutSegment& unroll : block.segments) {
        vtrace(block.trajectory(unroll), unroll.of(ratios), vtrace_, unroll.of(block.returns),
               unroll.of(block.advantages));
      }
    };
    this->backward(rollout, update, estimate, [](const PolicyStep& step) {
      return StepLoss{.policy = {-step.advantage * step.log_prob, -step.advantage},
                      .value = SquaredError()(step.value - step.target)};
    });
    this->optimize(update);
  }

 private:
  VtraceOptions vtrace_;
};

}  // namespace detail

/// IMPALA, for any action. `model()` is its `PolicyAndBaseline`.
template <Backend B = DefaultBackend>
class Impala : public AgentOf<detail::ImpalaAlgorithm, B> {
 public:
  explicit Impala(const EnvironmentSpec& environment, const ImpalaOptions& options = {},
                  const B& backend = {})
      : Impala::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
