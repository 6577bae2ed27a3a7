#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "models/observation_statistics.hpp"
#include "tandem/agent/detail/acting_network.hpp"
#include "tandem/core/detail/communicator.hpp"
#include "tandem/core/metrics.hpp"
#include "tandem/core/random.hpp"
#include "tandem/memory/detail/outlier_filter.hpp"
#include "tandem/models/state_dict.hpp"

namespace tandem::detail {

/// What an on-policy driver adds to train with a copy of itself on every rank.
class DataParallel {
 public:
  /// From now on it is one of `ranks`, which start as copies of rank 0 and stay alike. `seed` is
  /// this rank's own.
  virtual void join(Communicator& ranks, std::uint64_t seed) = 0;
  virtual void leave() = 0;
  /// A collective call: finds out how much experience all the ranks have collected. This rank
  /// has `open_steps` more, which it has yet to hand over.
  virtual void synchronize(Index open_steps) = 0;
  /// Whether this rank has collected its share, and needs no more steps before the next round.
  virtual bool has_enough() const { return false; }

 protected:
  ~DataParallel() = default;
};

/// Feeds one algorithm. A driver stores the segments that it accepts, makes minibatches of them,
/// and calls the algorithm's update. It works a slice at a time and saves its position between
/// slices, so one loop serves a whole round, a frame's budget and a background thread. The kinds of
/// driver are in drivers/.
class Driver : public SegmentSink {
 public:
  /// Whether there is a slice to do.
  virtual bool due() const = 0;
  /// Whether it has done some of a round's slices, and not all.
  virtual bool mid_round() const { return false; }
  /// Does the next slice, which costs about one minibatch at most. `steps` is for schedules.
  virtual void advance(std::int64_t steps) = 0;

  /// Whether it learns from demonstrated actions, and not from rewards.
  virtual bool imitates() const { return false; }
  /// Whether it learns from a file alone. No steps then make an update due, so a caller asks for
  /// each.
  virtual bool offline() const { return false; }
  virtual void request_update() {}
  /// Whether it has learned all that it can.
  virtual bool finished() const { return false; }
  /// When a run has ended and is saved: leaves the weights that are to be kept.
  virtual void conclude(std::int64_t /*steps*/) {}
  /// Just after an update from a replay: its observations, as the network saw them.
  virtual ConstMatrixView latest_inputs() const { return {}; }

  /// Forgets the steps of that slot's latest episode, as far as it has not learned from them.
  virtual void discard(std::uint64_t /*slot*/) {}

  /// The steps that it has accepted and has not begun to learn from.
  virtual Index waiting_steps() const { return 0; }
  /// Drops the oldest waiting steps while there are over `most`, but leaves `least`. Returns how
  /// many.
  virtual Index drop_stale(Index /*most*/, Index /*least*/) { return 0; }
  /// Null unless it can train on several ranks at once.
  virtual DataParallel* data_parallel() { return nullptr; }

  /// Copies a policy's weights into the policy network and its targets, and takes its
  /// normalisation, which says nothing of the `new_fields`. A clone's stays as it is.
  void start_from(const Policy& policy, std::span<const std::string> new_fields, bool is_clone) {
    acting_.adopt(policy);
    statistics_.assume(
        acting_.standardizer(), new_fields,
        is_clone && !imitates() ? ObservationStatistics::for_good : ObservationStatistics::many);
    for (const StateDict::Target& target : state_.targets_) {
      if (target.online == state_.policy_address_) target.copy();
    }
  }

  void persist(Archive& archive) {
    archive.add("counters/updates", updates_);
    archive.add("metrics", metrics_);
    archive.add("random", random_);
    archive.add("outliers", outliers_);
    archive.timed(Archive::Timing::postponed, [&] {
      archive.add("policy", acting_);
      for (const auto& entry : state_.entries_) entry(archive);
      persist_position(archive);
    });
    if (!mid_round()) forget_round();
    archive.sequence("metrics/round_counts", round_counts_);
    archive.require(std::ranges::all_of(round_counts_, [](float count) { return count >= 0; }),
                    "metrics/round_counts");
  }

  /// Makes the metric the mean of all that has been logged under its name in this round.
  void log(std::string_view name, double value) {
    if (round_counts_.empty() && !mid_round()) return metrics_.set(name, value);
    const auto entry = std::ranges::find(
        metrics_, name, [](const auto& named) -> std::string_view { return named.first; });
    const std::size_t index = entry - metrics_.begin();
    round_counts_.resize(std::max(round_counts_.size(), index + 1));
    const float count = ++round_counts_[index];
    metrics_.set(name, count == 1 || entry == metrics_.end()
                           ? value
                           : entry->second + (value - entry->second) / count);
  }
  /// Between rounds: starts the metrics' means afresh.
  void forget_round() { round_counts_.clear(); }

  /// Whether something other than the policy's actions judges them.
  bool has_critic() const {
    const PolicySpec& policy = acting_.spec();
    return !imitates() && (!state_.trained_.empty() ||
                           (policy.kind == PolicyKind::stochastic && policy.extra_outputs == 1));
  }
  /// A warning for the log, which the agent does not have until later.
  void set_notice(std::string notice) { notice_ = std::move(notice); }
  std::string take_notice() { return std::exchange(notice_, {}); }

  /// Acts with the very weights that are being trained.
  ActingNetwork& acting() { return acting_; }
  void* algorithm() const { return algorithm_.get(); }
  std::int64_t updates() const { return updates_; }
  Metrics& metrics() { return metrics_; }
  Random& random() { return random_; }
  /// A driver shows it every segment, and learns from the values as it limits them.
  OutlierFilter& outliers() { return outliers_; }
  double gamma() const { return gamma_; }

 protected:
  /// `state` refers into `algorithm`.
  Driver(const PolicySpec& policy, std::uint64_t seed, double gamma,
         std::shared_ptr<void> algorithm, StateDict state)
      : algorithm_(std::move(algorithm)),
        state_(std::move(state)),
        acting_(policy, take_policy(state_), state_.log_deviations_),
        random_(derive_seed(seed, SeedUse::learning)),
        gamma_(gamma),
        outliers_(policy.layout(), policy.normalized ? OutlierFilter::Observations::normalized
                                                     : OutlierFilter::Observations::raw) {}

  /// Saves or loads the stored experience, and how far the driver has come in it.
  virtual void persist_position(Archive& archive) = 0;

  void count_update() { acting_.set_version(++updates_); }
  ObservationStatistics& statistics() { return statistics_; }
  /// The algorithm's networks besides the policy and the targets.
  const auto& other_networks() const { return state_.trained_; }

 private:
  static std::unique_ptr<AnyNetwork> take_policy(StateDict& state) {
    if (!state.policy_) refuse("the algorithm has no policy; call add_policy in its declare()");
    return std::move(state.policy_);
  }

  std::shared_ptr<void> algorithm_;
  StateDict state_;
  ActingNetwork acting_;
  Random random_;
  std::int64_t updates_ = 0;
  double gamma_;
  OutlierFilter outliers_;
  ObservationStatistics statistics_{acting_.spec()};
  Metrics metrics_;
  std::string notice_;
  /// How often each metric, in their order, has been logged in this round.
  std::vector<float> round_counts_;
};

}  // namespace tandem::detail
