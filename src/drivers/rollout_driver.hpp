#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "drivers/update_context.hpp"
#include "tandem/drivers/detail/drivers.hpp"
#include "tandem/memory/detail/rollout.hpp"

namespace tandem::detail {

/// The part of the rollout driver that its two plans share. It queues fresh segments, takes them as
/// a rollout, and keeps the normalisers.
///
/// A rollout is learned from with the very statistics that it was collected with, so every
/// probability ratio starts at 1. The observation normaliser and the policy's batch norm therefore
/// change only in `end_rollout`.
class RolloutDriver : public Driver, public DataParallel {
 public:
  void accept(const Segment& segment) final {
    outliers().add(segment);
    if (!mid_round()) waiting_.recycle(rollout_);
    waiting_.accept(segment);
  }
  void discard(std::uint64_t slot) final { waiting_.discard(slot); }
  Index waiting_steps() const final { return waiting_.steps() + waiting_elsewhere_; }
  Index drop_stale(Index most, Index least) final { return waiting_.drop_stale(most, least); }

  DataParallel* data_parallel() final { return this; }
  void join(Communicator& ranks, std::uint64_t seed) final;
  void leave() override;
  void synchronize(Index open_steps) final;

  /// The latest rollout, until the steps of the next begin to arrive.
  RolloutBatch batch();
  /// Starts an update on the whole rollout.
  Update begin_update(std::int64_t steps) {
    const Update update = begin_update(steps, rollout_.steps());
    context_.segments = segments_;
    return update;
  }
  /// Starts an update on a minibatch that has that many steps on this rank.
  Update begin_update(std::int64_t steps, Index own_steps) {
    return context_.begin(steps, own_steps, ranks_);
  }

 protected:
  explicit RolloutDriver(DriverSetup setup);

  /// Takes the oldest waiting segments, at least `steps` steps of them, and normalises them.
  void begin_rollout(Index steps);
  /// Lets the rollout's observations change the normalisation. No more than about `batch_size`
  /// rows go through the network at once.
  void end_rollout(Index batch_size);
  void log_explained_variance();
  void persist_position(Archive& archive) override;

  Rollout& rollout() { return rollout_; }
  Communicator* ranks() const { return ranks_; }
  bool stepped() const { return context_.stepped; }

 private:
  /// Works out all of `batch()` that follows from the rollout's segments.
  void index_rollout();
  void update_batch_norm(AnyNetwork& network, Index batch_size);
  void average_buffers(AnyNetwork& network);

  Index record_size_;
  std::optional<RewardNormalizer> reward_normalizer_;
  SegmentQueue waiting_;
  UpdateContext context_{*this};

  Rollout rollout_;
  std::vector<RolloutSegment> segments_;
  std::vector<Index> lengths_;  // The rows of each segment.
  /// While indexing: each slot's latest segment.
  std::unordered_map<std::uint64_t, std::optional<Index>> latest_;
  // A number for each row.
  std::vector<float> discounts_;
  std::vector<float> values_;
  std::vector<float> advantages_;
  std::vector<float> returns_;

  Communicator* ranks_ = nullptr;
  Index waiting_elsewhere_ = 0;
};

}  // namespace tandem::detail
