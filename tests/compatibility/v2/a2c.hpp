#pragma once

// Advantage actor-critic, the synchronous form of A3C (Mnih et al., 2016). It departs from the
// paper in using Adam and GAE, and means rather than sums.

#include <cstdint>
#include <span>
#include <tandem/tandem.hpp>

struct A2cOptions : tandem::PolicyGradientOptions {
  std::int64_t batch_size = 128;
  double lambda = 1;

  A2cOptions() {
    max_gradient_norm = 0.5;
    normalize_rewards = true;
  }

  void fields(tandem::Fields& table) {
    PolicyGradientOptions::fields(table);
    table.add("batch_size", batch_size, "Steps in each update.", tandem::Range::between(1, 1e9));
    table.add("lambda", lambda, "GAE's trade of bias against variance.",
              tandem::Range::between(0, 1));
  }
};

template <tandem::Backend B>
class A2c : public tandem::PolicyGradientAlgorithm<B> {
 public:
  using Options = A2cOptions;

  A2c(const tandem::NetworkFactory<B>& networks, const Options& options)
      : tandem::PolicyGradientAlgorithm<B>(networks, options),
        lambda_(static_cast<float>(options.lambda)) {}

  static tandem::RolloutPlan plan(const Options& options) {
    return {.rollout_steps = options.batch_size};
  }

  void update(const tandem::RolloutBatch& rollout, const tandem::Update& update) {
    const auto estimate = [&](const tandem::RolloutBatch& block,
                              std::span<const float> /*ratios*/) { tandem::gae(block, lambda_); };
    // The value's target is value + advantage, so its error is minus the advantage.
    this->backward(rollout, update, estimate, [](const tandem::PolicyStep& step) {
      return tandem::StepLoss{.policy = {-step.advantage * step.log_prob, -step.advantage},
                              .value = tandem::SquaredError()(-step.advantage)};
    });
    this->optimize(update);
  }

 private:
  float lambda_;
};
