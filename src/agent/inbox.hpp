#pragma once

#include <unordered_set>
#include <utility>
#include <vector>

#include "tandem/memory/detail/rollout.hpp"

namespace tandem::detail {

/// Segments on their way to a learner that may be held up, from a host that must not be. When it is
/// full it drops what comes, and marks where each stream goes on.
class SegmentInbox {
 public:
  /// It is full at `bytes` of observations, but never before it has `steps` steps.
  SegmentInbox(Index steps, Index bytes) : steps_(steps), floats_(bytes / Index{sizeof(float)}) {}

  bool empty() const { return held_.size() == 0 && dropped_ == 0 && discards_.empty(); }

  /// The slots whose latest segment was dropped.
  const std::unordered_set<std::uint64_t>& slots_with_gaps() const { return slots_with_gaps_; }

  /// Leaves `delivery` empty.
  void add(Rollout& delivery) {
    if (held_.size() == 0 && slots_with_gaps_.empty()) {
      std::swap(held_, delivery);
      return;
    }
    const bool full =
        held_.steps() >= steps_ && held_.rows() * held_.observations().columns() >= floats_;
    for (Index i = 0; i < delivery.size(); ++i) {
      Segment segment = delivery.segment(i);
      if (full) {
        slots_with_gaps_.insert(segment.head.slot);
        dropped_ += segment.steps();
        continue;
      }
      if (slots_with_gaps_.erase(segment.head.slot) > 0) segment.head.follow_gap();
      held_.accept(segment);
    }
    delivery.clear();
  }

  /// Removes that slot's latest episode. What has been taken of it already is left to the learner.
  void discard(std::uint64_t slot) {
    if (!held_.discard(slot)) discards_.push_back(slot);
  }
  /// The slots whose latest episodes the learner is to discard, before it accepts anything more.
  std::vector<std::uint64_t> take_discards() { return std::exchange(discards_, {}); }

  /// Swaps everything into `empty`, and returns the steps dropped since the last call.
  Index take(Rollout& empty) {
    std::swap(held_, empty);
    return std::exchange(dropped_, 0);
  }

 private:
  Index steps_;
  Index floats_;
  Rollout held_;
  std::unordered_set<std::uint64_t> slots_with_gaps_;
  std::vector<std::uint64_t> discards_;
  Index dropped_ = 0;
};

}  // namespace tandem::detail
