#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "memory/stored_episode.hpp"
#include "tandem/drivers/batches.hpp"
#include "tandem/memory/detail/by_slot.hpp"
#include "tandem/memory/detail/segment.hpp"
#include "tandem/models/detail/normalizer.hpp"

namespace tandem::detail {

/// Demonstrated steps, to be drawn in *stretches* of consecutive ones. For a network without memory
/// a stretch is one step. A recurrent one starts from a blank state one stretch earlier, so that no
/// state has to be stored.
class ExampleStore {
 public:
  /// `state_size` is 0 unless the network is recurrent.
  ExampleStore(RowLayout layout, Index state_size, Index sequence_steps);

  /// The stretches that have a demonstrated action.
  Index size() const { return std::ssize(stretches_); }
  Index stretch_steps() const { return stretch_steps_; }

  void add(StoredEpisode episode);
  /// A step of a stream, whose record is its action and then whether that was demonstrated.
  void add(const Segment& segment, Index time);
  /// Drops the oldest stretches beyond that many steps.
  void limit(std::int64_t steps);
  void clear();

  /// A batch is gathered a stretch at a time. Its views live until the next one is begun.
  void begin_batch();
  /// Returns the demonstrated steps in the batch so far.
  Index gather(Index stretch);
  Examples batch(const Standardizer& standardizer);

  void persist(Archive& archive);

 private:
  struct Stretch {
    std::int64_t episode = 0;
    Index first = 0;
  };
  struct Held {
    StoredEpisode steps;
    /// Its stretches in the list, and where the latest of them starts.
    Index listed = 0;
    Index latest = -1;
  };

  void list(std::int64_t episode, Index time);
  void persist(Archive& archive, StoredEpisode& steps) const;

  RowLayout layout_;
  Index state_size_;
  Index stretch_steps_;
  std::map<std::int64_t, Held> episodes_;  // By serial number, from 1.
  std::int64_t newest_ = 0;
  std::deque<Stretch> stretches_;
  BySlot<std::int64_t> open_;

  Matrix observations_;
  Matrix actions_;
  Matrix states_;
  std::vector<Index> lengths_;
  std::vector<float> weights_;
  Index gathered_ = 0;
};

}  // namespace tandem::detail
