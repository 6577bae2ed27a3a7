#pragma once

// Advantage actor-critic, the synchronous form of A3C (Mnih et al., 2016), written as a stock
// algorithm is. It departs from the paper in using Adam and GAE, and means rather than sums.

#include <cstdint>
#include <optional>
#include <string>
#include <tandem/agent/agent.hpp>
#include <tandem/algorithms/detail/on_policy_learner.hpp>
#include <vector>

namespace tandem {

struct A2cOptions {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 1e-3;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{};
  std::optional<double> max_gradient_norm = 0.5;
  std::optional<double> max_gradient_value{};
  std::optional<NetworkOptions> critic_network{};
  std::optional<Schedule> critic_learning_rate{};
  std::optional<AnyOptimizer> critic_optimizer{};
  std::vector<std::string> critic_only{};
  std::int64_t batch_size = 128;
  double lambda = 1;
  Schedule entropy_coefficient = 0;
  double value_coefficient = 0.5;
  DistributionOptions distribution{};
  std::optional<bool> shared_trunk{};
  bool normalize_observations = false;
  bool normalize_rewards = true;

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    detail::add_critic_fields(table, *this);
    table.add("batch_size", batch_size, "Steps in each update.", detail::a_count);
    table.add("lambda", lambda, "GAE's trade of bias against variance.", Range::between(0, 1));
    detail::add_on_policy_fields(table, *this);
  }
};

namespace detail {

template <Backend B>
class A2cLearner final : public OnPolicyLearner<B> {
 public:
  using Options = A2cOptions;

  A2cLearner(const PolicySpec& spec, const Options& options, const B& backend)
      : OnPolicyLearner<B>(spec, options, backend), options_(options) {}

  static UpdateSchedule cadence(const Options& options) {
    return {.round_steps = options.batch_size, .lockstep = true};
  }
  bool due() const override { return this->waiting_steps() >= options_.batch_size; }

  void learn(std::int64_t steps) override {
    const Rollout& batch = this->take(UpdateSchedule::unlimited);
    const auto [log_probs, entropies, values] =
        this->forward(this->whole_rollout(), batch.records());

    // A segment's last row only gives the bootstrap value, so its share of every loss stays 0.
    for (auto* rows : {&advantages_, &shares_, &at_log_probs_, &at_values_})
      rows->assign(batch.rows(), 0);
    const float share = 1 / static_cast<float>(batch.steps());
    const auto value_weight = static_cast<float>(options_.value_coefficient);
    typename A2cLearner::Sums sums{.steps = static_cast<double>(batch.steps())};
    for (const Rollout::Entry& segment : batch.entries()) {
      gae(this->trajectory(segment, values), static_cast<float>(options_.lambda),
          this->steps_of(segment, std::span(advantages_)));
      for (Index row = segment.first_row; row < segment.first_row + segment.steps; ++row) {
        const LossTerm value = SquaredError()(-advantages_[row]);
        shares_[row] = share;
        at_log_probs_[row] = -share * advantages_[row];
        at_values_[row] = share * value_weight * value.gradient;

        sums.policy_loss -= advantages_[row] * log_probs[row];
        sums.value_loss += value.value;
        sums.entropy += entropies[row];
      }
    }
    const double entropy_weight = options_.entropy_coefficient.at(steps);
    this->report(sums, entropy_weight, value_weight);
    this->descend({at_log_probs_, entropy_weight, shares_, at_values_}, steps);
    this->publish_statistics();
  }

 private:
  Options options_;
  std::vector<float> advantages_;
  std::vector<float> shares_;
  std::vector<float> at_log_probs_;
  std::vector<float> at_values_;
};

}  // namespace detail

template <Backend B = DefaultBackend>
class A2c : public detail::AgentOf<detail::A2cLearner<B>, B> {
 public:
  explicit A2c(const EnvironmentSpec& environment, const A2cOptions& options = {},
               const B& backend = {})
      : A2c::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
