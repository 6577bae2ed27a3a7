#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "tandem/algorithms/detail/on_policy_options.hpp"
#include "tandem/algorithms/detail/stochastic_actor.hpp"
#include "tandem/math/returns.hpp"
#include "tandem/memory/detail/rollout.hpp"
#include "tandem/models/policy_and_baseline.hpp"

namespace tandem::detail {

/// Such as batch norm's statistics, which each peer has taken from its own rows.
template <Network N>
void average_buffers(const N& network, Communicator* peers) {
  if (peers == nullptr) return;
  for (const auto& buffer : network.buffers()) {
    const ArrayData own = buffer.read();
    std::vector<double> sums(own.values.begin(), own.values.end());
    peers->sum(std::span(sums));
    for (double& sum : sums) sum /= static_cast<double>(peers->size());
    buffer.write({own.shape, {sums.begin(), sums.end()}});
  }
}

/// A stochastic policy, its baseline, their optimizer and the normalisers, for the algorithms that
/// learn from fresh segments.
template <Backend B>
class OnPolicyLearner : public Learner {
 public:
  using Exploration = StochasticActor;
  using Model = PolicyAndBaseline<typename B::Network>;

  template <class Options>
  static void resolve(Options& options) {
    resolve_on_policy(options);
  }
  template <class Options>
  static PolicySpec policy_spec(const EnvironmentSpec& spec, const Options& options) {
    return stochastic_policy(spec, options);
  }
  template <class Options>
  static MemoryEstimate demand(const Options& options, const UpdateSchedule& cadence) {
    return {.copies = MemoryEstimate::trained_copies + static_cast<double>(cadence.lag),
            .critic = options.critic_network,
            .critics = 1,
            .batch = static_cast<double>((std::min)(options.batch_size, cadence.round_steps)),
            .waiting = static_cast<double>(cadence.round_steps)};
  }

  void accept(const Segment& segment) final { waiting_.accept(segment); }
  Index waiting_steps() const final { return waiting_.steps() + waiting_elsewhere_; }
  Index drop_stale(Index most, Index least) final { return waiting_.drop_stale(most, least); }
  Actor& actor() final { return actor_; }
  void follow_actor() final { statistics_.assume(actor_.standardizer()); }
  Model& model() { return model_; }

  void join(Communicator* peers, std::uint64_t /*seed*/) override {
    ranks_ = peers;
    waiting_elsewhere_ = 0;
    if (!follows(peers)) return;
    waiting_ = {};
    statistics_.forget();
    if (reward_normalizer_) reward_normalizer_->forget();
  }
  void pool() final {
    auto all = static_cast<double>(waiting_.steps());
    ranks_->sum({&all, 1});
    waiting_elsewhere_ = static_cast<Index>(all) - waiting_.steps();
  }

 protected:
  template <class Options>
  OnPolicyLearner(const PolicySpec& spec, const Options& options, const B& backend)
      : model_{{spec.environment,
                backend.network(spec.network_spec(), seed_for(options, SeedUse::actor)),
                options.distribution},
               make_baseline(spec, options, backend)},
        actor_(spec, detail::erase(model_.policy.network()),
               model_.policy.log_deviation().values()),
        descent_(make_descent(options)),
        gamma_(static_cast<float>(options.gamma)) {
    descent_.add(model_.policy.network(), options.optimizer, options.learning_rate);
    descent_.add(model_.policy.log_deviation(), options.optimizer, options.learning_rate);
    if (model_.baseline) add_critic(descent_, model_.baseline->network(), options);
    // The policy is learned as it acts, so that a ratio starts at 1.
    model_.policy.network().set_mode(Mode::evaluation);
    if (options.normalize_rewards) reward_normalizer_.emplace(options.gamma);
  }

  /// Takes the oldest waiting segments, at least `steps` steps of them, and normalises them.
  Rollout& take(Index steps) {
    waiting_.take(steps, rollout_);
    waiting_elsewhere_ = 0;
    outline_rollout();
    for (Index i = 0; i < rollout_.size(); ++i) {
      const Segment segment = rollout_.segment(i);
      const Rollout::Entry& entry = rollout_.entries()[i];
      statistics_.add(actor_.layout(), actor_.standardizer(),
                      segment.observations.row_range(0, entry.steps));
      if (reward_normalizer_) reward_normalizer_->add(segment);
    }
    actor_.standardizer().apply(actor_.layout(), rollout_.observations());
    if (reward_normalizer_) reward_normalizer_->apply(rollout_.rewards(), ranks_);
    return rollout_;
  }

  Rollout& rollout() { return rollout_; }
  Communicator* peers() const { return ranks_; }

  void persist_own(Archive& archive) override {
    if (model_.baseline) detail::persist(archive, "baseline", model_.baseline->network());
    archive.add("optimizer", descent_);
    statistics_.persist(archive, actor_.standardizer());
    if (reward_normalizer_) archive.add("reward_normalizer", *reward_normalizer_);
    const SegmentShape shape{actor_.layout(), actor_.heads().size() + 1,
                             actor_.network().state_size()};
    waiting_.persist(archive, "waiting", shape);
    if (archive.flag("mid_round", mid_round())) {
      rollout_.persist(archive, "rollout", shape);
    } else if (archive.loading()) {
      rollout_.clear();
    }
    if (archive.loading()) outline_rollout();
  }
  /// Every row of the rollout, each segment a sequence.
  NetworkInput whole_rollout() {
    return {
        .observations = rollout_.observations(), .states = rollout_.states(), .lengths = lengths_};
  }
  /// About `count` of its rows from `first` on. A recurrent policy's are whole segments.
  NetworkInput part_of_rollout(Index first, Index count) {
    count = (std::min)(count, rollout_.rows() - first);
    if (rollout_.states().columns() == 0) return {rollout_.observations().row_range(first, count)};
    const auto segment_from = [&](Index row) -> Index {
      return std::ranges::lower_bound(rollout_.entries(), row, {}, &Rollout::Entry::first_row) -
             rollout_.entries().begin();
    };
    const Index begin = segment_from(first);
    const auto lengths = std::span(lengths_).subspan(begin, segment_from(first + count) - begin);
    return {.observations = rollout_.observations().row_range(
                first, std::accumulate(lengths.begin(), lengths.end(), Index{0})),
            .states = rollout_.states().row_range(begin, std::ssize(lengths)),
            .lengths = lengths};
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
  /// Lets the observations taken so far change the normalisation, the policy's batch norm included.
  void publish_statistics() {
    statistics_.publish(actor_.standardizer(), ranks_);
    if (model_.baseline) average_buffers(model_.baseline->network(), ranks_);
    auto& network = model_.policy.network();
    if (network.buffers().empty()) return;
    network.set_mode(Mode::training);
    network.forward(whole_rollout(), Gradient::parameters);
    network.set_mode(Mode::evaluation);
    average_buffers(network, ranks_);
  }

  std::span<const float> evaluate_values(const NetworkInput& input) {
    return model_.baseline ? model_.baseline->evaluate({input.observations})
                           : model_.policy.values(input);
  }

  Likelihood forward(const NetworkInput& input, ConstMatrixView records) {
    Likelihood likelihood;
    std::span<const float> values;
    both_networks(
        records.rows(),
        [&] {
          likelihood = model_.policy.forward(input, records.column_range(0, actor_.heads().size()));
        },
        [&] { values = model_.baseline->forward({input.observations}); });
    if (model_.baseline) likelihood.values = values;
    return likelihood;
  }

  /// Over the steps of a batch.
  struct Sums {
    double steps = 0;
    double policy_loss = 0;
    double value_loss = 0;
    double entropy = 0;
    double kl = 0;
    double clipped = 0;
  };
  /// Adds any peers' sums to them first.
  void report(Sums& sums, double entropy_weight, double value_weight) {
    if (ranks_ != nullptr) {
      std::array all{sums.steps,   sums.policy_loss, sums.value_loss,
                     sums.entropy, sums.kl,          sums.clipped};
      ranks_->sum(std::span(all));
      own_share_ = static_cast<float>(sums.steps / all[0]);
      sums = {all[0], all[1], all[2], all[3], all[4], all[5]};
    }
    const double total =
        sums.policy_loss - entropy_weight * sums.entropy + value_weight * sums.value_loss;
    metrics().set("train/loss", total / sums.steps);
    metrics().set("train/policy_gradient_loss", sums.policy_loss / sums.steps);
    metrics().set("train/value_loss", sums.value_loss / sums.steps);
    metrics().set("train/entropy_loss", -sums.entropy / sums.steps);
    metrics().set("train/approx_kl", sums.kl / sums.steps);
  }

  /// Both have a number for each row of the rollout.
  void report_fit(std::span<const float> values, std::span<const float> targets) {
    ExplainedVariance fit;
    for (const Rollout::Entry& entry : rollout_.entries()) {
      for (Index row = entry.first_row; row < entry.first_row + entry.steps; ++row)
        fit.add(values[row], targets[row]);
    }
    metrics().set("train/explained_variance", fit.value());
  }

  /// After `forward` and `report`: one step of the policy and the value. Among peers it is along
  /// the gradient of their joined batch.
  void descend(const PolicyGradient& gradient, std::int64_t steps) {
    both_networks(
        std::ssize(gradient.values), [&] { model_.policy.backward(gradient); },
        [&] { model_.baseline->backward(gradient.values); });
    if (ranks_ != nullptr) {
      rewrite_gradients(descent_, pooled_, [&](std::span<float> all) {
        for (float& value : all) value *= own_share_;
        ranks_->sum(all);
      });
    }
    take_step(descent_, steps, metrics());
    if (const auto logs = actor_.log_deviations(); !logs.empty()) {
      double sum = 0;
      for (const float log_deviation : logs) sum += std::exp(log_deviation);
      metrics().set("train/std", sum / static_cast<double>(logs.size()));
    }
    count_update();
  }

 private:
  void outline_rollout() {
    discounts_.assign(rollout_.rows(), gamma_);
    lengths_.clear();
    for (const Rollout::Entry& entry : rollout_.entries()) {
      if (entry.head.terminated) discounts_[entry.first_row + entry.steps - 1] = 0;
      lengths_.push_back(entry.steps + 1);
    }
  }

  template <class OfPolicy, class OfBaseline>
  void both_networks(Index rows, const OfPolicy& of_policy, const OfBaseline& of_baseline) {
    parallel_for(model_.baseline ? 2 : 1, work_of(model_.policy.network(), rows),
                 [&](Index i) { i == 0 ? of_policy() : of_baseline(); });
  }

  template <class Options>
  static auto make_baseline(const PolicySpec& spec, const Options& options, const B& backend)
      -> decltype(Model::baseline) {
    if (spec.extra_outputs > 0) return std::nullopt;
    NetworkOptions same = options.network;
    // Small last weights make a first policy even; a value has no use for that.
    same.output_scale.reset();
    same.recurrent.reset();
    return NetworkBaseline(
        backend.network(spec.network_spec(options.critic_network.value_or(same), 1),
                        seed_for(options, SeedUse::critic)));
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

  Communicator* ranks_ = nullptr;
  Index waiting_elsewhere_ = 0;
  float own_share_ = 1;  // Of the steps in the joined batch.
  std::vector<float> pooled_;
};

}  // namespace tandem::detail
