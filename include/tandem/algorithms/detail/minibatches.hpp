#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tandem/core/detail/communicator.hpp"
#include "tandem/core/random.hpp"
#include "tandem/memory/detail/rollout.hpp"
#include "tandem/nn/network.hpp"

namespace tandem::detail {

/// Deals a rollout's steps into minibatches, in a new order each epoch. A recurrent policy's steps
/// are dealt as whole segments, and any other's one by one.
class Minibatches {
 public:
  explicit Minibatches(std::uint64_t seed) : random_(seed) {}

  void start(const Rollout& rollout, std::int64_t epochs) {
    sequences_ = rollout.states().columns() > 0;
    order_.clear();
    for (Index i = 0; i < rollout.size(); ++i) {
      const Rollout::Entry& entry = rollout.entries()[i];
      if (sequences_) order_.push_back(i);
      for (Index t = 0; !sequences_ && t < entry.steps; ++t) order_.push_back(entry.first_row + t);
    }
    epochs_left_ = epochs;
    position_ = 0;
    parts_ = 0;
  }

  /// After `start`: makes each minibatch this rank's part of one of about `size` steps over all the
  /// peers. They have as many as each other, and none is empty.
  void share(Communicator& peers, Index own_steps, Index size) {
    auto steps = static_cast<double>(own_steps);
    peers.sum({&steps, 1});
    const std::vector<double> items = peers.each(static_cast<double>(order_.size()));
    parts_ = static_cast<Index>((std::min)(std::ceil(steps / static_cast<double>(size)),
                                           *std::min_element(items.begin(), items.end())));
    part_ = 0;
  }
  void reseed(std::uint64_t seed) { random_ = Random(seed); }
  bool remain() const { return epochs_left_ > 0; }
  void stop() { epochs_left_ = 0; }

  /// Moves on to a minibatch of at least `size` steps, or the rest of the epoch.
  void next(Rollout& rollout, Index size) {
    if (position_ == 0) random_.shuffle(std::span(order_));
    rows_.clear();
    lengths_.clear();
    states_.resize(0, 0);
    const Index end =
        parts_ > 0 ? std::ssize(order_) * (part_++ % parts_ + 1) / parts_ : std::ssize(order_);
    while ((parts_ > 0 || std::ssize(rows_) < size) && position_ < end) {
      const Index item = order_[position_++];
      if (!sequences_) {
        rows_.push_back(item);
        continue;
      }
      const Rollout::Entry& entry = rollout.entries()[item];
      for (Index t = 0; t < entry.steps; ++t) rows_.push_back(entry.first_row + t);
      lengths_.push_back(entry.steps);
      states_.append(rollout.states().row_range(item, 1));
    }
    if (position_ == std::ssize(order_)) {
      position_ = 0;
      --epochs_left_;
    }
    gather_rows(rollout.observations(), rows_, observations_);
    gather_rows(rollout.records(), rows_, records_);
  }

  NetworkInput input() const {
    return {.observations = observations_, .states = states_, .lengths = lengths_};
  }
  ConstMatrixView records() const { return records_; }
  /// This minibatch's entries of an array with one for each row of the rollout.
  std::span<float> gather(std::span<const float> all, std::vector<float>& out) const {
    out.resize(rows_.size());
    for (std::size_t i = 0; i < rows_.size(); ++i) out[i] = all[rows_[i]];
    return out;
  }

  /// Once they `remain`, they are those of `rollout`.
  void persist(Archive& archive, const Rollout& rollout) {
    archive.add("random", random_);
    archive.add("epochs_left", epochs_left_);
    if (!remain()) return;
    if (archive.loading()) start(rollout, epochs_left_);
    archive.array<Index>("order", order_);
    const Index items = sequences_ ? rollout.size() : rollout.rows();
    archive.require(std::all_of(order_.begin(), order_.end(),
                                [&](Index item) { return item >= 0 && item < items; }),
                    "order");
    archive.add("position", position_, 0, std::ssize(order_) - 1);
  }

 private:
  Random random_;
  bool sequences_ = false;
  std::vector<Index> order_;
  Index position_ = 0;
  std::int64_t epochs_left_ = 0;
  Index parts_ = 0;  // Of an epoch, among peers.
  Index part_ = 0;
  std::vector<Index> rows_;
  std::vector<Index> lengths_;
  Matrix observations_;
  Matrix records_;
  Matrix states_;
};

}  // namespace tandem::detail
