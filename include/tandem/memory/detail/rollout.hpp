#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tandem/memory/detail/segment.hpp"

namespace tandem::detail {

/// Segments, stored one after another. Each takes T + 1 rows of every array, so that one index
/// serves them all; only the observation of its last row means anything. Clearing keeps the memory.
class Rollout final : public SegmentSink {
 public:
  struct Entry {
    SegmentHead head;
    Index first_row;
    Index steps;
    /// Where its values start in `valued_`, if it has any.
    std::optional<Index> valued{};
  };

  void accept(const Segment& segment) override {
    entries_.push_back({segment.head, rows(), segment.steps()});
    observations_.append(segment.observations);
    records_.append(segment.records);
    records_.append(segment.records.row_range(segment.steps() - 1, 1));
    rewards_.insert(rewards_.end(), segment.rewards.begin(), segment.rewards.end());
    rewards_.push_back(0);
    states_.append(as_row(segment.state));
    if (segment.values.empty()) return;
    entries_.back().valued = std::ssize(valued_);
    for (const auto part : {segment.values, segment.last_state})
      valued_.insert(valued_.end(), part.begin(), part.end());
  }

  void clear() {
    entries_.clear();
    rewards_.clear();
    valued_.clear();
    for (Matrix* matrix : {&observations_, &records_, &states_}) matrix->resize(0, 0);
  }

  Segment segment(Index index) const {
    const Entry& entry = entries_[index];
    Segment found{entry.head, observations_.view().row_range(entry.first_row, entry.steps + 1),
                  records_.view().row_range(entry.first_row, entry.steps),
                  std::span(rewards_).subspan(entry.first_row, entry.steps), states_.row(index)};
    if (entry.valued) {
      found.values = std::span(valued_).subspan(*entry.valued, entry.steps);
      found.last_state = std::span(valued_).subspan(*entry.valued + entry.steps, states_.columns());
    }
    return found;
  }

  /// Removes the segments of that slot's latest episode. Returns whether its first was among them.
  bool discard(std::uint64_t slot) {
    Index first = size();
    bool whole = false;
    while (first > 0 && !whole) {
      const SegmentHead& head = entries_[--first].head;
      whole = head.slot == slot && head.starts;
    }
    Rollout kept;
    for (Index i = 0; i < size(); ++i) {
      if (i < first || entries_[i].head.slot != slot) kept.accept(segment(i));
    }
    *this = std::move(kept);
    return whole;
  }

  void send_to(SegmentSink& sink) const {
    for (Index i = 0; i < size(); ++i) sink.accept(segment(i));
  }

  Index size() const { return std::ssize(entries_); }
  Index rows() const { return std::ssize(rewards_); }
  Index steps() const { return rows() - size(); }
  const std::vector<Entry>& entries() const { return entries_; }
  MatrixView observations() { return observations_; }
  ConstMatrixView records() const { return records_; }
  std::span<float> rewards() { return rewards_; }
  /// A row for each segment.
  ConstMatrixView states() const { return states_; }

  void persist(Archive& archive, std::string_view name, const SegmentShape& shape) {
    std::vector<Entry> listed = entries_;
    if (archive.loading()) clear();
    Matrix observations;
    Matrix records;
    std::vector<float> rewards;
    std::vector<float> state(shape.state_size);
    std::vector<float> values;
    std::vector<float> last_state(shape.state_size);
    Index index = 0;
    archive.list(name, listed, [&](Entry& entry) {
      if (!archive.loading()) {
        const Segment held = segment(index++);
        observations.assign(held.observations);
        records.assign(held.records);
        rewards.assign(held.rewards.begin(), held.rewards.end());
        state.assign(held.state.begin(), held.state.end());
        values.assign(held.values.begin(), held.values.end());
        std::ranges::copy(held.last_state, last_state.begin());
      }
      entry.head.persist(archive);
      archive.sequence("rewards", rewards);
      archive.require(!rewards.empty(), "rewards");
      shape.persist(archive, std::ssize(rewards), observations, records);
      archive.array<float>("state", state);
      SegmentShape::persist_values(archive, values);
      archive.require(values.empty() || values.size() == rewards.size(), "values");
      if (!values.empty()) archive.array<float>("last_state", last_state);
      if (archive.loading())
        accept({entry.head, observations, records, rewards, state, values, last_state});
    });
  }

 private:
  std::vector<Entry> entries_;
  Matrix observations_;
  Matrix records_;
  std::vector<float> rewards_;
  Matrix states_;
  /// The values of each segment that has them, and then its last state.
  std::vector<float> valued_;
};

/// Segments waiting their turn, first in, first out.
class SegmentQueue final : public SegmentSink {
 public:
  void accept(const Segment& segment) override {
    waiting_.accept(segment);
    steps_ += segment.steps();
  }
  Index steps() const { return steps_; }

  /// Replaces `out` with the oldest whole segments that make at least `wanted` steps, or with all.
  void take(Index wanted, Rollout& out) {
    out.clear();
    if (next_ == 0 && wanted >= steps_) {
      std::swap(out, waiting_);
      steps_ = 0;
      return;
    }
    while (out.steps() < wanted && next_ < waiting_.size()) out.accept(waiting_.segment(next_++));
    steps_ -= out.steps();
    compact();
  }

  /// If nothing waits, goes on in the memory of a rollout that is done with, which it empties.
  void recycle(Rollout& spent) {
    if (waiting_.size() > 0 || spent.size() == 0) return;
    spent.clear();
    std::swap(spent, waiting_);
  }

  /// Drops the oldest groups of segments while there are over `most` steps, but leaves `least`.
  /// Returns the steps dropped.
  Index drop_stale(Index most, Index least) {
    const Index before = steps_;
    const std::vector<Rollout::Entry>& entries = waiting_.entries();
    while (steps_ > most) {
      Index end = next_;
      Index left = steps_;
      while (end < waiting_.size() && entries[end].head.group == entries[next_].head.group)
        left -= entries[end++].steps;
      if (left < least) break;
      next_ = end;
      steps_ = left;
    }
    if (steps_ < before) compact();
    return before - steps_;
  }

  /// Removes what still waits of that slot's latest episode.
  void discard(std::uint64_t slot) {
    forget_taken();
    waiting_.discard(slot);
    steps_ = waiting_.steps();
  }

  void persist(Archive& archive, std::string_view name, const SegmentShape& shape) {
    forget_taken();
    waiting_.persist(archive, name, shape);
    steps_ = waiting_.steps();
  }

 private:
  void compact() {
    if (2 * next_ >= waiting_.size()) forget_taken();
  }

  void forget_taken() {
    if (next_ == 0) return;
    spare_.clear();
    while (next_ < waiting_.size()) spare_.accept(waiting_.segment(next_++));
    waiting_.clear();
    spare_.send_to(waiting_);
    next_ = 0;
  }

  Rollout waiting_;
  Rollout spare_;
  Index next_ = 0;
  Index steps_ = 0;
};

}  // namespace tandem::detail
