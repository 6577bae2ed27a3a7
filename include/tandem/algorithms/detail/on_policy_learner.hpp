#pragma once

#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "tandem/algorithms/detail/common_options.hpp"
#include "tandem/algorithms/detail/roles.hpp"
#include "tandem/math/returns.hpp"
#include "tandem/memory/rollout.hpp"
#include "tandem/models/distribution_model.hpp"
#include "tandem/models/network_baseline.hpp"

namespace tandem {

/// The networks of PPO and IMPALA.
template <Network N>
struct PolicyAndBaseline {
  DistributionModel<N> policy;
  NetworkBaseline<N> baseline;
};

namespace detail {

template <class Options>
void add_on_policy_fields(Fields& table, Options& options) {
  table.add("entropy_coefficient", options.entropy_coefficient,
            "The entropy bonus. Raise it if the policy settles too early.", Range::at_least(0));
  table.add("value_coefficient", options.value_coefficient,
            "The weight of the squared value error.", Range::at_least(0));
  table.add("distribution", options.distribution, "The policy's distribution.");
  table.add("normalize_observations", options.normalize_observations,
            "Standardises real observations. For sensors whose scale is far from 1.");
  table.add("normalize_rewards", options.normalize_rewards,
            "Divides rewards by the deviation of the return.");
}

template <class Options>
void resolve_on_policy(Options& options) {
  resolve(options.network, {Activation::tanh, Initializer::orthogonal, 0.01});
  if (options.critic_network)
    resolve(*options.critic_network, {Activation::tanh, Initializer::orthogonal, 1});
}

/// Draws from the policy, and notes each action's log-probability.
class StochasticActor final : public Explorer {
 public:
  template <class Options>
  StochasticActor(const PolicySpec& spec, const Options& /*options*/)
      : distribution_(spec.layout(), spec.heads()) {}

  Index note_size() const override { return 1; }

  void choose(Actor& actor, const Decisions& batch, Random& random) override {
    distribution_.set(actor.outputs(batch.observations, batch.states), batch.observations,
                      actor.log_deviations());
    for (Index row = 0; row < batch.records.rows(); ++row) {
      batch.records.row(row).back() = distribution_.sample(row, random, batch.records.row(row));
    }
  }

 private:
  ActionDistribution distribution_;
};

/// A stochastic policy, its baseline, their optimizer and the normalisers, for the algorithms that
/// learn from fresh segments.
template <Backend B>
class OnPolicyLearner : public Learner {
 public:
  using Exploration = StochasticActor;
  using Model = PolicyAndBaseline<typename B::Network>;

  template <class Options>
  static PolicySpec policy_spec(const EnvironmentSpec& spec, const Options& options) {
    return {.environment = spec,
            .decodings = stochastic_decodings(spec, options.distribution),
            .network = options.network,
            .normalized = options.normalize_observations};
  }

  void accept(const Segment& segment) final { waiting_.accept(segment); }
  Index waiting_steps() const final { return waiting_.steps(); }
  Actor& actor() final { return actor_; }
  Model& model() { return model_; }

 protected:
  struct Estimates {
    std::span<const float> log_probs;
    std::span<const float> entropies;
    std::span<const float> values;
  };

  template <class Options>
  OnPolicyLearner(const PolicySpec& spec, const Options& options, const B& backend)
      : model_{{spec.environment,
                backend.network(spec.network_spec(), seed_for(options, SeedUse::actor)),
                options.distribution},
               NetworkBaseline(backend.network(spec.network_spec(critic_options(options), 1),
                                               seed_for(options, SeedUse::critic)))},
        actor_(spec, detail::erase(model_.policy.network()),
               model_.policy.log_deviation().values()),
        descent_(make_descent(options)),
        gamma_(static_cast<float>(options.gamma)) {
    descent_.add(model_.policy.network().block(), options.optimizer, options.learning_rate);
    descent_.add(model_.policy.log_deviation(), options.optimizer, options.learning_rate);
    add_critic(descent_, model_.baseline.network().block(), options);
    if (options.normalize_rewards) reward_normalizer_.emplace(options.gamma);
  }

  /// Takes the oldest waiting segments, at least `steps` steps of them, and normalises them.
  Rollout& take(Index steps) {
    waiting_.take(steps, rollout_);
    discounts_.assign(rollout_.rows(), gamma_);
    lengths_.clear();
    for (Index i = 0; i < rollout_.size(); ++i) {
      const Segment segment = rollout_.segment(i);
      const Rollout::Entry& entry = rollout_.entries()[i];
      statistics_.add(actor_.layout(), actor_.standardizer(),
                      segment.observations.row_range(0, entry.steps));
      if (reward_normalizer_) reward_normalizer_->add(segment);
      if (entry.head.terminated) discounts_[entry.first_row + entry.steps - 1] = 0;
      lengths_.push_back(entry.steps + 1);
    }
    actor_.standardizer().apply(actor_.layout(), rollout_.observations());
    if (reward_normalizer_) reward_normalizer_->apply(rollout_.rewards());
    return rollout_;
  }

  Rollout& rollout() { return rollout_; }
  /// Every row of the rollout, each segment a sequence.
  NetworkInput whole_rollout() {
    return {
        .observations = rollout_.observations(), .states = rollout_.states(), .lengths = lengths_};
  }
  /// One segment of the rollout, given a value for every row.
  Trajectory trajectory(const Rollout::Entry& entry, std::span<const float> values) {
    return {steps_of(entry, rollout_.rewards()), steps_of(entry, std::span(discounts_)),
            values.subspan(entry.first_row, entry.steps + 1)};
  }
  template <class T>
  static std::span<T> steps_of(const Rollout::Entry& entry, std::span<T> rows) {
    return rows.subspan(entry.first_row, entry.steps);
  }
  /// Lets the observations taken so far change the normalisation.
  void publish_statistics() { statistics_.publish(actor_.standardizer()); }

  std::span<const float> evaluate_values(const NetworkInput& input) {
    return model_.baseline.evaluate(input);
  }

  Estimates forward(const NetworkInput& input, ConstMatrixView records) {
    const Likelihood likelihood =
        model_.policy.forward(input, records.column_range(0, actor_.heads().size()));
    return {likelihood.log_probs, likelihood.entropies, model_.baseline.forward(input)};
  }

  /// After `forward`: one step of both networks.
  void descend(const PolicyGradient& policy, std::span<const float> value_gradients,
               std::int64_t steps) {
    model_.policy.backward(policy);
    model_.baseline.backward(value_gradients);
    metrics().set("train/gradient_norm", descent_.step(steps));
    count_update();
  }

 private:
  /// A first policy is made nearly uniform by small last weights, which a value has no use for.
  template <class Options>
  static NetworkOptions critic_options(const Options& options) {
    NetworkOptions same = options.network;
    same.output_scale.reset();
    return options.critic_network.value_or(same);
  }

  Model model_;
  Actor actor_;
  Descent descent_;
  float gamma_;
  ObservationStatistics statistics_;
  std::optional<RewardNormalizer> reward_normalizer_;
  SegmentQueue waiting_;
  Rollout rollout_;
  std::vector<float> discounts_;
  std::vector<Index> lengths_;
};

}  // namespace detail
}  // namespace tandem
