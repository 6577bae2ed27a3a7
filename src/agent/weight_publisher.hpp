#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "tandem/agent/detail/acting_network.hpp"

namespace tandem::detail {

/// The one way by which weights get from the learner to a copy of the policy that acts: a rollout
/// worker's, another rank's, or the host's. The thread that has the learner publishes after a whole
/// round, and any thread may load.
class WeightPublisher {
 public:
  /// `steps` is the agent's count, from which the exploration schedules of the copies go on.
  void publish(const ActingNetwork& source, std::int64_t steps) {
    source.save(draft_);
    const std::scoped_lock lock(mutex_);
    newest_ = source.version() % std::ssize(history_);
    std::swap(draft_, history_[newest_]);
    steps_ = steps;
    ++publications_;
  }

  /// Returns the steps that the weights were published with.
  std::int64_t load_newest(ActingNetwork& copy) const {
    const std::shared_lock lock(mutex_);
    copy.load(history_[newest_]);
    return steps_;
  }
  /// Loads the weights from `lag()` updates before the newest.
  void load_lagged(ActingNetwork& copy) const {
    const std::shared_lock lock(mutex_);
    copy.load(history_[(newest_ + 1) % history_.size()]);
  }

  /// How many earlier versions it keeps beside the newest.
  Index lag() const { return std::ssize(history_) - 1; }
  /// The earlier versions start as copies of the newest.
  void set_lag(Index lag) {
    const std::scoped_lock lock(mutex_);
    const WeightSnapshot newest = history_[newest_];
    history_.assign(lag + 1, newest);
    newest_ = newest.version % std::ssize(history_);
  }
  /// Saves or loads the versions that it keeps. They go through `scratch`, because a snapshot is in
  /// its backend's own order and a checkpoint is not.
  void persist_history(Archive& archive, ActingNetwork& scratch, std::int64_t newest_version) {
    const std::unique_lock lock(mutex_);
    for (std::size_t i = 0; i < history_.size(); ++i) {
      if (!archive.loading()) scratch.load(history_[i]);
      archive.add(text("acting/history/", i), scratch);
      if (archive.loading()) scratch.save(history_[i]);
    }
    newest_ = newest_version % std::ssize(history_);
  }

  /// Without any, a round of updates need not publish.
  bool has_subscribers() const { return subscribers_ > 0; }

 private:
  friend class WeightSubscription;

  WeightSnapshot draft_;  // The publishing thread's own.
  mutable std::shared_mutex mutex_;
  /// Version v is at v modulo the size.
  std::vector<WeightSnapshot> history_ = std::vector<WeightSnapshot>(1);
  std::size_t newest_ = 0;
  std::int64_t steps_ = 0;
  std::atomic<std::uint64_t> publications_ = 0;
  std::atomic<int> subscribers_ = 0;
};

/// Keeps one copy of the policy up to date. While it lives, the learner publishes after each round.
class WeightSubscription {
 public:
  explicit WeightSubscription(WeightPublisher& publisher) : publisher_(publisher) {
    ++publisher_.subscribers_;
  }
  WeightSubscription(const WeightSubscription&) = delete;
  WeightSubscription& operator=(const WeightSubscription&) = delete;
  ~WeightSubscription() { --publisher_.subscribers_; }

  /// If there are newer weights, loads them and returns the steps that they were published with.
  std::optional<std::int64_t> refresh(ActingNetwork& copy) {
    const std::uint64_t publications = publisher_.publications_;
    if (std::exchange(seen_, publications) == publications) return std::nullopt;
    return publisher_.load_newest(copy);
  }

 private:
  WeightPublisher& publisher_;
  std::uint64_t seen_ = 0;
};

}  // namespace tandem::detail
