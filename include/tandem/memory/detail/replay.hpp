#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tandem/core/random.hpp"
#include "tandem/memory/detail/by_slot.hpp"
#include "tandem/memory/detail/outlier_filter.hpp"
#include "tandem/memory/detail/priorities.hpp"
#include "tandem/memory/detail/segment.hpp"
#include "tandem/memory/replay.hpp"
#include "tandem/memory/transitions.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {

/// A ring of frames, each linked to the ones before and after it in its stream. A frame is stored
/// once, whatever the history, and streams may interleave freely. An episode of n steps takes n + 1
/// places.
class Replay final : public SegmentSink {
 public:
  Replay(RowLayout layout, const ReplayOptions& options, double gamma, Index n_step = 1);

  void accept(const Segment& segment) override;
  /// How many steps can be drawn.
  Index size() const { return usable_; }
  /// Draws with replacement. A transition spans `n_step` steps, or as many as its episode has so
  /// far. `steps` is for the schedule. The views live until the next draw.
  /// `outliers`, unless null, limits the observations and each step's reward.
  Transitions sample(Index count, Random& random, std::int64_t steps = 0,
                     OutlierFilter* outliers = nullptr);
  /// What may be normalised in the last draw.
  struct Drawn {
    MatrixView observations;
    MatrixView next_observations;
    std::span<float> rewards;
  };
  Drawn drawn() { return {observations_, next_observations_, rewards_}; }
  /// Sets the priorities of the last draw, before anything more is stored.
  void prioritize(std::span<const float> errors);

  /// Makes the steps of that slot's latest episode undrawable.
  void discard(std::uint64_t slot);
  /// Shows the filter all that it holds, oldest first.
  void show(OutlierFilter& outliers) const;

  void clear();
  void persist(Archive& archive);

 private:
  static constexpr std::int32_t none = -1;

  /// Trivial, so that allocating the ring does not touch it.
  struct Node {
    std::int32_t previous;
    std::int32_t next;
    float reward;
    bool terminated;
    /// Whether a frame of its history has been overwritten, or its episode discarded.
    bool broken;

    bool usable() const { return next != none && !broken; }
  };
  friend double tandem::replay_bytes(const EnvironmentSpec& spec, const ReplayOptions& options);

  // A serial counts the frames added before it; its place in the ring is serial % capacity.
  std::int32_t place(std::int64_t serial) const {
    return static_cast<std::int32_t>(serial % capacity_);
  }
  bool intact(std::int64_t serial) const;
  void persist_links(Archive& archive, Index filled);
  void persist_priorities(Archive& archive, Index filled);
  void retire(std::int32_t at);
  void evict(std::int32_t at);
  std::int64_t add_frame(std::span<const float> frame, std::int32_t previous);
  std::int64_t add_row(std::span<const float> row);
  std::span<float> frame(std::int32_t at) const;
  std::span<float> action(std::int32_t at) const;
  void draw(Random& random, std::span<std::int32_t> places);
  void weigh(std::int64_t steps);
  void read_row(std::int32_t at, std::span<float> row) const;

  RowLayout layout_;
  Index action_size_;
  std::int64_t capacity_;
  float gamma_;
  Index n_step_;
  std::optional<Prioritization> prioritized_;
  Priorities priorities_;
  double greatest_priority_ = 1;
  std::unique_ptr<Node[]> nodes_;
  std::unique_ptr<float[]> numbers_;  // Each place's frame, then its action.
  std::int64_t added_ = 0;
  Index usable_ = 0;
  BySlot<std::int64_t> newest_;

  std::vector<std::int32_t> drawn_;
  std::vector<double> positions_;
  Matrix observations_;
  Matrix actions_;
  Matrix next_observations_;
  std::vector<float> rewards_;
  std::vector<float> discounts_;
  std::vector<float> weights_;
};

}  // namespace tandem::detail
