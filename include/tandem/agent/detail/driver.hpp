#pragma once

// An algorithm is an Exploration, which says how to act, and a Learner, which says how to learn.
// Neither knows of streams, threads or environments.

#include <cstdint>
#include <limits>
#include <memory>

#include "tandem/agent/detail/acting_network.hpp"
#include "tandem/agent/detail/memory_estimate.hpp"
#include "tandem/core/detail/communicator.hpp"
#include "tandem/core/metrics.hpp"
#include "tandem/core/random.hpp"
#include "tandem/memory/detail/segment.hpp"

namespace tandem::detail {

/// A batch of streams that await an action, a row each.
struct Decisions {
  ConstMatrixView observations{};
  /// The network's recurrent state, to be advanced.
  MatrixView states{};
  /// The explorer's own numbers for each stream. They are 0 at the start of an episode.
  MatrixView memory{};
  /// To be filled: the raw action, then the explorer's notes.
  MatrixView records{};
  /// The environment steps taken so far, for schedules.
  std::int64_t steps = 0;
};

class Exploration {
 public:
  virtual ~Exploration() = default;

  virtual Index memory_size() const { return 0; }
  virtual Index note_size() const { return 0; }
  virtual void choose(Actor& actor, const Decisions& batch, Random& random) = 0;
  virtual void persist(Archive& /*archive*/) {}
  /// Its learner has these from now on.
  virtual void join(const Communicator* /*peers*/) {}
};

/// How a learner wants its experience.
struct UpdateSchedule {
  static constexpr Index unlimited = (std::numeric_limits<Index>::max)();

  /// A stream hands over a segment at this length, or at the end of its episode.
  Index segment_steps = unlimited;
  /// About how many steps arrive between two rounds of updates.
  Index round_steps = 1;
  /// Whether it can only learn from its current weights, so that acting has to wait for it. Open
  /// segments are then cut as soon as they complete a round.
  bool lockstep = false;
  /// How many updates the acting weights are kept behind when there is no sampler thread.
  Index lag = 0;
  /// Whether a round has several pieces, between which the weights are not fit to act with.
  bool long_rounds = false;
  /// Whether further threads are samplers unless the user says otherwise.
  bool asynchronous = false;

  /// Whether acting and learning take turns after a number of steps that is known beforehand.
  bool fixed_rounds() const { return lockstep && round_steps != unlimited; }
};

class Learner : public SegmentSink {
 public:
  /// The steps that it has been handed and has not begun to learn from.
  virtual Index waiting_steps() const { return 0; }
  /// Drops the oldest of those while there are over `most`, but leaves `least`. Returns how many.
  virtual Index drop_stale(Index /*most*/, Index /*least*/) { return 0; }
  virtual bool due() const = 0;
  /// Whether it has done some of a round's pieces, and not all.
  virtual bool mid_round() const { return false; }
  /// Does the next piece of the learning that is due, a minibatch at most. `steps` is for
  /// schedules.
  virtual void learn(std::int64_t steps) = 0;
  /// Acts with the learner's own weights.
  virtual Actor& actor() = 0;
  /// The actor has been given a policy's weights, which whatever follows it has to take up.
  virtual void follow_actor() = 0;

  /// For a lockstep learner: from now on it is one of these, which start as copies of rank 0 and
  /// stay alike. `seed` is its own. With null it is alone again.
  virtual void join(Communicator* peers, std::uint64_t /*seed*/) {
    if (peers != nullptr) refuse("this algorithm cannot be spread over ranks");
  }
  /// Among peers: tells them of what it has accepted, and hears of theirs.
  virtual void pool() {}
  /// Among peers: whether it has no use for more steps until they have all learned.
  virtual bool sated() const { return false; }

  void persist(Archive& archive) {
    archive.add("updates", updates_);
    archive.add("metrics", metrics_);
    archive.add("actor", actor());
    persist_own(archive);
  }

  std::int64_t updates() const { return updates_; }
  Metrics& metrics() { return metrics_; }

 protected:
  /// All that decides what it will learn, but for its actor and its options.
  virtual void persist_own(Archive& archive) = 0;
  void count_update() { actor().set_version(++updates_); }

 private:
  std::int64_t updates_ = 0;
  Metrics metrics_;
};

}  // namespace tandem::detail
