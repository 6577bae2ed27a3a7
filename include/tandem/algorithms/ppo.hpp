#pragma once

// Proximal policy optimisation (Schulman et al., 2017), with Stable-Baselines3's additions:
// advantages standardised in each minibatch, gradient clipping, and optional value clipping and KL
// early stop. Unlike there, observation statistics change only between rollouts, so every ratio
// starts at 1.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tandem/agent/agent.hpp"
#include "tandem/algorithms/detail/minibatches.hpp"
#include "tandem/algorithms/detail/on_policy_learner.hpp"

namespace tandem {

/// `fields` says what each member does.
struct PpoOptions {
  std::int64_t seed = 0;
  double gamma = 0.99;
  Schedule learning_rate = 3e-4;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{.epsilon = 1e-5};
  std::optional<double> max_gradient_norm = 0.5;
  std::optional<double> max_gradient_value{};
  std::optional<NetworkOptions> critic_network{};
  std::optional<Schedule> critic_learning_rate{};
  std::optional<AnyOptimizer> critic_optimizer{};
  std::vector<std::string> critic_only{};
  std::int64_t batch_size = 64;
  double lambda = 0.95;
  Schedule entropy_coefficient = 0;
  double value_coefficient = 0.5;
  DistributionOptions distribution{};
  std::optional<bool> shared_trunk{};
  bool normalize_observations = false;
  bool normalize_rewards = false;
  std::int64_t rollout_steps = 2048;
  std::int64_t epochs = 10;
  Schedule clip_range = 0.2;
  std::optional<double> value_clip_range{};
  std::optional<double> target_kl{};
  bool normalize_advantages = true;
  std::optional<std::int64_t> sequence_steps{};

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    detail::add_critic_fields(table, *this);
    table.add("batch_size", batch_size, "Steps in a minibatch.", detail::a_count);
    table.add("lambda", lambda, "GAE's trade of bias (0) against variance (1).",
              Range::between(0, 1));
    detail::add_on_policy_fields(table, *this);
    table.add("rollout_steps", rollout_steps, "Steps in a rollout, over all environments together.",
              detail::a_count);
    table.add("epochs", epochs, "Passes over each rollout.", detail::a_count);
    table.add("clip_range", clip_range, "How far an action's probability ratio may move from 1.",
              Range::at_least(0));
    table.add("value_clip_range", value_clip_range,
              "How far a value may move in one rollout, in units of reward.", Range::above(0));
    table.add("target_kl", target_kl, "Leaves a rollout once the KL passes 1.5 times this.",
              Range::above(0));
    table.add("normalize_advantages", normalize_advantages, "Standardises them in each minibatch.");
    table.add("sequence_steps", sequence_steps,
              "How far back a recurrent policy's gradient reaches. Unset: 32.", detail::a_count);
    if (sequence_steps && !network.recurrent)
      table.refuse("has sequence_steps, which needs network.recurrent");
  }
};

namespace detail {

template <Backend B>
class PpoLearner final : public OnPolicyLearner<B> {
 public:
  using Options = PpoOptions;

  struct Minibatch {
    NetworkInput input{};
    /// The raw action, then its log-probability when it was drawn.
    ConstMatrixView records{};
    std::span<float> advantages{};
    std::span<const float> returns{};
    std::span<const float> old_values{};
  };

  PpoLearner(const PolicySpec& spec, const Options& options, const B& backend)
      : OnPolicyLearner<B>(spec, options, backend),
        options_(options),
        minibatches_(seed_for(options, SeedUse::learning)) {}

  static UpdateSchedule cadence(const Options& options) {
    return {.segment_steps = options.network.recurrent ? options.sequence_steps.value_or(32)
                                                       : UpdateSchedule::unlimited,
            .round_steps = options.rollout_steps,
            .lockstep = true,
            .long_rounds = true};
  }
  bool due() const override {
    return mid_round() || this->waiting_steps() >= options_.rollout_steps;
  }
  bool mid_round() const override { return unvalued_rows_ > 0 || minibatches_.remain(); }

  void learn(std::int64_t steps) override {
    if (!mid_round()) {
      unvalued_rows_ = this->take(UpdateSchedule::unlimited).rows();
      values_.clear();
    } else if (unvalued_rows_ > 0) {
      value_more_rows();
      if (unvalued_rows_ == 0) estimate_advantages();
    } else {
      learn_minibatch(steps);
    }
  }

  void learn_minibatch(std::int64_t steps) {
    minibatches_.next(this->rollout(), options_.batch_size);
    const Minibatch batch{minibatches_.input(), minibatches_.records(),
                          minibatches_.gather(advantages_, batch_advantages_),
                          minibatches_.gather(returns_, batch_returns_),
                          minibatches_.gather(values_, batch_values_)};
    if (!learn_from(batch, steps)) minibatches_.stop();
    if (!minibatches_.remain()) this->publish_statistics();
  }

  /// One update. False, with nothing learned, if the policy has already moved too far.
  bool learn_from(const Minibatch& batch, std::int64_t steps) {
    if (options_.normalize_advantages) standardize(batch.advantages, this->peers());
    const auto [log_probs, entropies, values] = this->forward(batch.input, batch.records);

    const Index rows = batch.records.rows();
    const float share = 1 / static_cast<float>(rows);
    const auto clip_range = static_cast<float>(options_.clip_range.at(steps));
    const auto value_clip_range = static_cast<float>(options_.value_clip_range.value_or(infinity));
    const auto value_weight = static_cast<float>(options_.value_coefficient);
    log_prob_gradients_.resize(rows);
    value_gradients_.resize(rows);
    typename PpoLearner::Sums sums{.steps = static_cast<double>(rows)};
    for (Index row = 0; row < rows; ++row) {
      const float log_ratio = log_probs[row] - batch.records.row(row).back();
      const float ratio = std::exp(log_ratio);
      const LossTerm policy = clipped_surrogate(ratio, batch.advantages[row], clip_range);
      const LossTerm value = clipped_squared_error(values[row], batch.old_values[row],
                                                   batch.returns[row], value_clip_range);
      log_prob_gradients_[row] = share * policy.gradient;
      value_gradients_[row] = share * value_weight * value.gradient;

      sums.policy_loss += policy.value;
      sums.value_loss += value.value;
      sums.entropy += entropies[row];
      sums.kl += ratio - 1 - log_ratio;
      sums.clipped += std::abs(ratio - 1) > clip_range ? 1 : 0;
    }
    const double entropy_weight = options_.entropy_coefficient.at(steps);
    this->report(sums, entropy_weight, value_weight);
    this->metrics().set("train/clip_fraction", sums.clipped / sums.steps);
    this->metrics().set("train/clip_range", clip_range);
    if (sums.kl / sums.steps > 1.5 * options_.target_kl.value_or(infinity)) return false;

    this->descend({.log_probs = log_prob_gradients_,
                   .entropy_bonus = entropy_weight,
                   .values = value_gradients_},
                  steps);
    return true;
  }

  void join(Communicator* peers, std::uint64_t seed) override {
    drop_shared_round();
    OnPolicyLearner<B>::join(peers, seed);
    if (peers != nullptr) minibatches_.reseed(seed);
  }

  /// The value targets of the latest rollout, a row each.
  std::span<const float> returns() const { return returns_; }

 private:
  /// Alone, the rest of its epochs would go over this peer's part of the rollout and no other.
  void drop_shared_round() {
    if (this->peers() == nullptr) return;
    minibatches_.stop();
    unvalued_rows_ = 0;
  }

  void persist_own(Archive& archive) override {
    drop_shared_round();  // Communicator save in mid-round only as they part.
    OnPolicyLearner<B>::persist_own(archive);
    const Index rows = this->rollout().rows();
    archive.group("minibatches", [&] { minibatches_.persist(archive, this->rollout()); });
    archive.add("unvalued_rows", unvalued_rows_, 0, minibatches_.remain() ? 0 : rows);
    if (!mid_round()) return;
    values_.resize(rows - unvalued_rows_);
    archive.array<float>("values", values_);
    if (unvalued_rows_ > 0) return;
    advantages_.resize(rows);
    returns_.resize(rows);
    archive.array<float>("advantages", advantages_);
    archive.array<float>("returns", returns_);
  }

  /// As many as cost about as much as a minibatch, or as make a call worth its while.
  void value_more_rows() {
    const Index count = (std::max<Index>)(4 * options_.batch_size, 384);
    const auto values = this->evaluate_values(this->part_of_rollout(std::ssize(values_), count));
    values_.insert(values_.end(), values.begin(), values.end());
    unvalued_rows_ -= std::ssize(values);
  }

  void estimate_advantages() {
    const Rollout& taken = this->rollout();
    advantages_.assign(values_.size(), 0);
    returns_ = values_;
    // An episode may be cut into several segments. Raising each one's bootstrap by the next one's
    // first advantage gives the same result as GAE over the whole.
    const auto lambda = static_cast<float>(options_.lambda);
    for (auto& slot : carried_) slot.second = 0;
    for (Index i = taken.size() - 1; i >= 0; --i) {
      const Rollout::Entry& entry = taken.entries()[i];
      float& carried = carried_[entry.head.slot];
      values_[entry.first_row + entry.steps] += lambda * carried;
      gae(this->trajectory(entry, values_), lambda, this->steps_of(entry, std::span(advantages_)));
      carried = entry.head.starts ? 0 : advantages_[entry.first_row];
    }
    for (std::size_t row = 0; row < returns_.size(); ++row) returns_[row] += advantages_[row];
    this->report_fit(values_, returns_);
    minibatches_.start(taken, options_.epochs);
    if (this->peers() != nullptr)
      minibatches_.share(*this->peers(), taken.steps(), options_.batch_size);
  }

  Options options_;
  Minibatches minibatches_;
  Index unvalued_rows_ = 0;
  std::unordered_map<std::uint64_t, float> carried_;  // By slot.
  std::vector<float> values_;
  std::vector<float> advantages_;
  std::vector<float> returns_;
  std::vector<float> batch_values_;
  std::vector<float> batch_advantages_;
  std::vector<float> batch_returns_;
  std::vector<float> log_prob_gradients_;
  std::vector<float> value_gradients_;
};

}  // namespace detail

/// PPO, for any action. `model()` is its `PolicyAndBaseline`.
template <Backend B = DefaultBackend>
class Ppo : public detail::AgentOf<detail::PpoLearner<B>, B> {
 public:
  explicit Ppo(const EnvironmentSpec& environment, const PpoOptions& options = {},
               const B& backend = {})
      : Ppo::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
