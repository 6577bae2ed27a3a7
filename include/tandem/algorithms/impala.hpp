#pragma once

// IMPALA (Espeholt et al., 2018). It departs from the paper in that losses are means rather than
// sums, an unroll stops at the end of an episode, and the defaults are Adam and separate networks.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/agent/agent.hpp"
#include "tandem/algorithms/detail/on_policy_learner.hpp"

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
class ImpalaLearner final : public OnPolicyLearner<B> {
 public:
  using Options = ImpalaOptions;

  ImpalaLearner(const PolicySpec& spec, const Options& options, const B& backend)
      : OnPolicyLearner<B>(spec, options, backend), options_(options) {}

  static UpdateSchedule cadence(const Options& options) {
    return {.segment_steps = options.unroll_steps,
            .round_steps = options.batch_size,
            .lag = options.policy_lag,
            .asynchronous = true};
  }
  bool due() const override { return this->waiting_steps() >= options_.batch_size; }

  void learn(std::int64_t steps) override {
    const Rollout& batch = this->take(options_.batch_size);
    const auto [log_probs, entropies, values] =
        this->forward(this->whole_rollout(), batch.records());

    // An unroll's last row only gives the bootstrap value, so its share of every loss stays 0.
    for (auto* rows :
         {&ratios_, &targets_, &advantages_, &shares_, &log_prob_gradients_, &value_gradients_}) {
      rows->assign(batch.rows(), 0);
    }
    const float share = 1 / static_cast<float>(batch.steps());
    typename ImpalaLearner::Sums sums{.steps = static_cast<double>(batch.steps())};
    double lag = 0;
    for (const Rollout::Entry& unroll : batch.entries()) {
      const Index end = unroll.first_row + unroll.steps;
      for (Index row = unroll.first_row; row < end; ++row) {
        const float log_ratio = log_probs[row] - batch.records().row(row).back();
        ratios_[row] = std::exp(log_ratio);
        sums.kl += ratios_[row] - 1 - log_ratio;
      }
      const auto part = [&](std::vector<float>& rows) {
        return this->steps_of(unroll, std::span(rows));
      };
      vtrace(this->trajectory(unroll, values), part(ratios_),
             {options_.lambda, options_.rho_bar, options_.c_bar}, part(targets_),
             part(advantages_));

      for (Index row = unroll.first_row; row < end; ++row) {
        const LossTerm value = SquaredError()(values[row] - targets_[row]);
        shares_[row] = share;
        log_prob_gradients_[row] = -share * advantages_[row];
        value_gradients_[row] =
            share * static_cast<float>(options_.value_coefficient) * value.gradient;

        sums.policy_loss -= advantages_[row] * log_probs[row];
        sums.value_loss += value.value;
        sums.entropy += entropies[row];
      }
      lag += static_cast<double>((this->updates() - unroll.head.version) * unroll.steps);
    }
    const double entropy_weight = options_.entropy_coefficient.at(steps);
    this->report(sums, entropy_weight, options_.value_coefficient);
    this->report_fit(values, targets_);
    this->metrics().set("train/policy_lag", lag / sums.steps);
    this->descend({log_prob_gradients_, entropy_weight, shares_, value_gradients_}, steps);
    this->publish_statistics();
  }

  /// The value targets of the latest batch, a row each.
  std::span<const float> returns() const { return targets_; }

 private:
  Options options_;
  std::vector<float> ratios_;
  std::vector<float> targets_;
  std::vector<float> advantages_;
  std::vector<float> shares_;
  std::vector<float> log_prob_gradients_;
  std::vector<float> value_gradients_;
};

}  // namespace detail

/// IMPALA, for any action. `model()` is its `PolicyAndBaseline`.
template <Backend B = DefaultBackend>
class Impala : public detail::AgentOf<detail::ImpalaLearner<B>, B> {
 public:
  explicit Impala(const EnvironmentSpec& environment, const ImpalaOptions& options = {},
                  const B& backend = {})
      : Impala::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
