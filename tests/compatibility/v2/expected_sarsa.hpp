#pragma once

// Expected SARSA (van Seijen et al., 2009) from replay, for one discrete action. Its
// target is the next state's mean value under the epsilon-greedy policy, where DQN takes the best.

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <tandem/tandem.hpp>
#include <vector>

struct SarsaOptions : tandem::OffPolicyOptions {
  tandem::Schedule epsilon = tandem::Schedule::linear(1, 0.02, 10'000);

  void fields(tandem::Fields& table) {
    OffPolicyOptions::fields(table);
    table.add("epsilon", epsilon, "The chance of a random action.", tandem::Range::between(0, 1));
  }
};

template <tandem::Backend B>
class ExpectedSarsa {
 public:
  using Options = SarsaOptions;

  static void set_defaults(Options& /*options*/) {}
  static tandem::PolicySpec policy(const tandem::EnvironmentSpec& environment,
                                   const Options& options) {
    if (environment.action.size() != 1)
      throw tandem::InputError("expected-sarsa needs one discrete action");
    return tandem::q_policy("expected-sarsa", environment, options);
  }
  static tandem::EpsilonGreedy exploration(const Options& options) {
    return {options.epsilon, options.warmup_steps};
  }
  static tandem::ReplayPlan plan(const Options& options) { return tandem::replay_plan(options); }

  ExpectedSarsa(const tandem::NetworkFactory<B>& networks, const Options& options)
      : options_(options),
        masks_(networks.masks()),
        online_(networks.policy()),
        target_(online_.twin()),
        sync_(online_, target_, {.every = options.target_every, .tau = options.tau}),
        descent_(tandem::clipping_of(options)) {
    descent_.add(online_, options.optimizer, options.learning_rate);
  }

  void declare(tandem::StateDict& state) {
    state.add_policy(online_);
    state.add_target("target", target_, sync_, online_);
    state.add("main", descent_);
  }

  tandem::QReport update(const tandem::Transitions& batch, const tandem::Update& update) {
    const auto epsilon = static_cast<float>(options_.epsilon.at(update.steps()));
    const tandem::ConstMatrixView next = target_.evaluate({batch.next_observations});
    const tandem::ConstMatrixView q =
        online_.forward({batch.observations}, tandem::Gradient::parameters);

    const float share = 1 / static_cast<float>(q.rows());
    gradient_.resize(q.rows(), q.columns());
    gradient_.fill(0);
    td_errors_.resize(q.rows());
    tandem::QReport report{.errors = td_errors_};
    for (tandem::Index row = 0; row < q.rows(); ++row) {
      const auto action = static_cast<tandem::Index>(batch.actions(row, 0));
      const float next_value =
          expected(next.row(row), masks_.of(batch.next_observations.row(row)), epsilon);
      const float target = batch.rewards[row] + batch.discounts[row] * next_value;
      const tandem::LossTerm loss = options_.loss(q(row, action) - target);
      const float weight = batch.weights.empty() ? share : share * batch.weights[row];
      gradient_(row, action) = weight * loss.gradient;
      td_errors_[row] = std::abs(q(row, action) - target);
      report.loss += weight * loss.value;
      report.mean_value += share * q(row, action);
    }
    online_.backward(gradient_);
    update.step_and_log(descent_);
    sync_.update();
    update.log("train/loss", report.loss);
    return report;
  }

 private:
  static float expected(std::span<const float> values, std::span<const std::uint8_t> mask,
                        float epsilon) {
    float best = std::numeric_limits<float>::lowest();
    float sum = 0;
    float legal = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!mask.empty() && mask[i] == 0) continue;
      best = std::max(best, values[i]);
      sum += values[i];
      ++legal;
    }
    return (1 - epsilon) * best + epsilon * sum / legal;
  }

  Options options_;
  tandem::ActionMasks masks_;
  typename B::Network online_;
  typename B::Network target_;
  tandem::TargetSync<typename B::Network> sync_;
  tandem::Descent descent_;
  tandem::Matrix gradient_;
  std::vector<float> td_errors_;
};
