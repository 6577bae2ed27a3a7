#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {

/// Consecutive demonstrated steps, a packed frame each. It grows in blocks, so that a long episode
/// never needs twice its memory.
class StoredEpisode {
 public:
  struct Step {
    std::span<const float> frame;
    /// In the environment's units. Empty for a step whose action was not demonstrated.
    std::span<const float> action{};
    float reward = 0;
  };

  explicit StoredEpisode(const RowLayout& layout)
      : frame_width_(layout.frame_width()),
        width_(frame_width_ + layout.spec().action.size() + further_words) {}

  Index size() const { return size_; }

  void add(const Step& step) {
    if (size_++ % block_rows == 0) blocks_.emplace_back();
    std::vector<float>& block = blocks_.back();
    block.resize(block.size() + width_);
    const std::span row = std::span(block).last(width_);
    copy_row(step.frame, row.data());
    std::ranges::copy(step.action, row.begin() + frame_width_);
    row[width_ - 2] = step.reward;
    row[width_ - 1] = step.action.empty() ? 0 : 1;
  }
  /// Once nothing more will be added.
  void shrink() {
    if (!blocks_.empty()) blocks_.back().shrink_to_fit();
  }

  Step operator[](Index time) const {
    const auto row =
        std::span(blocks_[time / block_rows]).subspan(time % block_rows * width_, width_);
    const Index action_size = row.back() != 0 ? width_ - frame_width_ - further_words : 0;
    return {row.first(frame_width_), row.subspan(frame_width_, action_size), row[width_ - 2]};
  }
  /// The frames up to that one, as many as fill `row`. The first stands for all before it.
  void read_row(Index time, std::span<float> row) const {
    for (Index at = std::ssize(row) - frame_width_; at >= 0; at -= frame_width_)
      copy_row((*this)[std::max<Index>(time--, 0)].frame, &row[at]);
  }

  /// Whether its last demonstrated action ended the task.
  bool terminated = false;

 private:
  static constexpr Index block_rows = 256;
  static constexpr Index further_words = 2;  // The reward, and whether there is an action.

  Index frame_width_;
  Index width_;
  Index size_ = 0;
  std::vector<std::vector<float>> blocks_;
};

}  // namespace tandem::detail
