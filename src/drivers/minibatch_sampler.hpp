#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/core/detail/communicator.hpp"
#include "tandem/core/random.hpp"
#include "tandem/drivers/plans.hpp"

namespace tandem::detail {

/// Deals a rollout's steps into minibatches, in a new order each epoch. A recurrent policy's steps
/// are dealt as whole segments, and any other's one by one.
class MinibatchSampler {
 public:
  void start(const RolloutBatch& rollout, std::int64_t epochs) {
    sequences_ = rollout.input.states.columns() > 0;
    order_.clear();
    for (Index i = 0; i < std::ssize(rollout.segments); ++i) {
      const RolloutSegment& segment = rollout.segments[i];
      if (sequences_) order_.push_back(i);
      for (Index t = 0; !sequences_ && t < segment.steps; ++t)
        order_.push_back(segment.first_row + t);
    }
    ++serial_;
    epochs_left_ = epochs;
    position_ = 0;
    parts_ = 0;
  }

  /// After `start`: makes each minibatch this rank's part of one that has about `size` steps over
  /// all ranks. Every rank then has the same number of minibatches, and none of them is empty.
  void split_among(Communicator& ranks, Index own_steps, Index size) {
    auto steps = static_cast<double>(own_steps);
    ranks.all_reduce({&steps, 1});
    const std::vector<double> items = ranks.all_gather(static_cast<double>(order_.size()));
    parts_ = static_cast<Index>(
        std::min(std::ceil(steps / static_cast<double>(size)), std::ranges::min(items)));
    part_ = 0;
  }

  bool remain() const { return epochs_left_ > 0; }
  void stop() { epochs_left_ = 0; }

  /// At least `batch_size` steps, or the rest of the epoch. A rest of under half that size joins
  /// the minibatch before it, because it would take a whole step on next to no data. The views live
  /// until the next call.
  Minibatch next(const RolloutBatch& rollout, const EpochPlan& plan, Random& random) {
    choose_rows(rollout, plan.batch_size, random);
    if (plan.gather_observations) gather_rows(rollout.input.observations, rows_, observations_);
    gather_rows(rollout.actions, rows_, actions_);
    gather_rows(rollout.extras, rows_, extras_);
    return {.input = {.observations = observations_, .states = states_, .lengths = lengths_},
            .actions = actions_,
            .extras = extras_,
            .values = gather(rollout.values, values_),
            .advantages = gather(rollout.advantages, advantages_),
            .returns = gather(rollout.returns, returns_),
            .in_rollout = {rollout.input.observations, rows_, serial_}};
  }

  void persist(Archive& archive, const RolloutBatch& rollout) {
    archive.add("epochs_left", epochs_left_);
    if (!remain()) return;
    if (archive.loading()) start(rollout, epochs_left_);
    archive.array<Index>("order", order_);
    const Index items = sequences_ ? std::ssize(rollout.segments) : rollout.rows();
    archive.require(
        std::ranges::all_of(order_, [&](Index item) { return item >= 0 && item < items; }),
        "order");
    archive.add("position", position_, 0, std::ssize(order_) - 1);
  }

 private:
  void choose_rows(const RolloutBatch& rollout, Index size, Random& random) {
    if (position_ == 0) random.shuffle(std::span(order_));
    rows_.clear();
    lengths_.clear();
    states_.resize(0, 0);
    const Index end =
        parts_ > 0 ? std::ssize(order_) * (part_++ % parts_ + 1) / parts_ : std::ssize(order_);
    while (position_ < end &&
           (parts_ > 0 || std::ssize(rows_) < size || rest_is_below(size / 2, rollout))) {
      const Index item = order_[position_++];
      if (!sequences_) {
        rows_.push_back(item);
        continue;
      }
      const RolloutSegment& segment = rollout.segments[item];
      for (Index t = 0; t < segment.steps; ++t) rows_.push_back(segment.first_row + t);
      lengths_.push_back(segment.steps);
      states_.append(rollout.input.states.row_range(item, 1));
    }
    if (position_ == std::ssize(order_)) {
      position_ = 0;
      --epochs_left_;
    }
  }

  bool rest_is_below(Index steps, const RolloutBatch& rollout) const {
    if (!sequences_) return std::ssize(order_) - position_ < steps;
    for (Index i = position_; i < std::ssize(order_) && steps > 0; ++i)
      steps -= rollout.segments[order_[i]].steps;
    return steps > 0;
  }

  std::span<float> gather(std::span<const float> all, std::vector<float>& out) const {
    out.resize(rows_.size());
    for (std::size_t i = 0; i < rows_.size(); ++i) out[i] = all[rows_[i]];
    return out;
  }

  std::int64_t serial_ = 0;
  bool sequences_ = false;
  std::vector<Index> order_;  // Of the rows, or of the segments.
  Index position_ = 0;
  std::int64_t epochs_left_ = 0;
  Index parts_ = 0;  // The minibatches in an epoch on several ranks, and otherwise 0.
  Index part_ = 0;

  // The current minibatch.
  std::vector<Index> rows_;
  std::vector<Index> lengths_;
  Matrix observations_;
  Matrix states_;
  Matrix actions_;
  Matrix extras_;
  std::vector<float> values_;
  std::vector<float> advantages_;
  std::vector<float> returns_;
};

}  // namespace tandem::detail
