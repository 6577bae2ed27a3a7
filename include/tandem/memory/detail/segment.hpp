#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tandem/core/detail/archive.hpp"
#include "tandem/core/matrix.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {

/// What is known of a segment besides its numbers.
struct SegmentHead {
  /// Identifies its stream among all that are open. A later stream may reuse the slot.
  std::uint64_t slot = 0;
  /// The learner's count of updates behind the weights that chose its first action.
  std::int64_t version = 0;
  /// Whether it is the first of its episode. Any other goes on from its slot's previous segment.
  bool starts = false;
  /// Whether it only counts as the first, because what came before it was dropped.
  bool after_gap = false;
  /// Whether the episode ends with it, and whether by termination.
  bool ends = false;
  bool terminated = false;
  /// Segments of one group are dropped only together. A rollout is one group: its ended episodes
  /// come first, so a part of it would be a biased sample.
  std::int64_t group = 0;

  void follow_gap() {
    if (!starts) starts = after_gap = true;
  }

  void persist(Archive& archive) {
    archive.add("slot", slot);
    archive.add("version", version);
    archive.add("starts", starts);
    archive.add("after_gap", after_gap);
    archive.add("ends", ends);
    archive.add("terminated", terminated);
    archive.add("group", group);
  }
};

/// The widths of an agent's segments.
struct SegmentShape {
  const RowLayout& layout;
  Index record_size;
  Index state_size;

  /// The observations and the records of that many steps.
  void persist(Archive& archive, Index steps, Matrix& observations, Matrix& records) const {
    archive.words("observations",
                  archive.sized("observations", observations, steps + 1, layout.width()));
    for (Index row = 0; archive.loading() && row <= steps; ++row)
      layout.require_choices(observations.row(row).last(layout.frame_width()).data());
    archive.array("records", archive.sized("records", records, steps, record_size));
  }
  /// Version 1 did not keep these.
  static void persist_values(Archive& archive, std::vector<float>& values) {
    if (!archive.lacks("values.size")) archive.sequence("values", values);
  }
};

/// The one form of experience: T consecutive steps of one stream. A segment never crosses a reset,
/// so nothing computed within one can.
struct Segment {
  SegmentHead head{};
  /// T + 1 rows. The last is the true observation after the last step.
  ConstMatrixView observations{};
  /// T rows: the action in the learner's units, then the exploration strategy's extras.
  ConstMatrixView records{};
  std::span<const float> rewards{};
  /// A recurrent policy's state before the first step.
  std::span<const float> state{};
  /// Empty, or the value that acting gave each step's state. With them comes a recurrent policy's
  /// state after the last step.
  std::span<const float> values{};
  std::span<const float> last_state{};

  Index steps() const { return std::ssize(rewards); }
};

class SegmentSink {
 public:
  virtual ~SegmentSink() = default;
  /// The segment's views live only during the call.
  virtual void accept(const Segment& segment) = 0;
};

}  // namespace tandem::detail
