#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tandem/core/sample.hpp"

namespace tandem::detail {

/// A byte for each choice, nonzero where it is legal. Empty means that all are.
using Mask = std::span<const std::uint8_t>;

/// How observations are stored. A *frame* is one observation and its mask in 4-byte words: a word
/// for each element, except that byte fields and the mask are packed four to a word, and images
/// have their channels first. A *row* is the last `history` frames, oldest first. Storage moves
/// rows without looking inside, so images stay bytes and a state is never parted from its mask.
class RowLayout {
 public:
  RowLayout() = default;
  explicit RowLayout(EnvironmentSpec spec, Index history = 1);

  const EnvironmentSpec& spec() const { return spec_; }
  Index history() const { return history_; }
  Index frame_width() const { return frame_width_; }
  Index width() const { return history_ * frame_width_; }
  /// The word of a frame at which a field starts.
  Index offset(std::size_t field) const { return parts_[field].offset; }

  static Index words_for_bytes(Index count) { return (count + 3) / 4; }
  static Index words(const Field& field) {
    return field.kind == Kind::byte ? words_for_bytes(field.size()) : field.size();
  }

  /// The word of a frame at which each field starts, and last the word at which the mask does.
  static std::vector<Index> offsets(const Space& observation);

  /// The newest frame's mask.
  Mask mask(std::span<const float> row) const {
    return {bytes(row.data() + width() - frame_width_ + mask_offset_), mask_size_};
  }
  static const std::uint8_t* bytes(const float* words) {
    return reinterpret_cast<const std::uint8_t*>(words);
  }

  /// At an episode's start, the newest frame stands for all before it.
  void begin(std::span<float> row) const {
    for (Index at = 0; at < width() - frame_width_; at += frame_width_)
      copy_row(row.last(frame_width_), &row[at]);
  }

  enum class State : std::uint8_t { live, terminal };

  /// Checks an observation and writes its frame. A terminal state needs no mask. Nor does it
  /// need its observation, so one that is not finite leaves the frame's observation as it is.
  void pack(const Values& observation, const Values& mask, State state,
            std::span<float> frame) const;
  /// Refuses a frame whose mask leaves an element of the action no choice.
  void require_choices(const float* frame) const;

 private:
  struct Part {
    Index offset;
    Index size;
    /// Whether its words are the given values as they stand, which only have to be finite.
    bool plain;
  };

  void pack_field(std::size_t index, const Values& observation, Index first, float* words) const;
  void pack_mask(const Values& mask, State state, std::span<float> words) const;

  EnvironmentSpec spec_;
  Index history_ = 1;
  Index frame_width_ = 0;
  std::size_t mask_size_ = 0;
  Index mask_offset_ = 0;
  std::vector<Part> parts_;  // One for each field.
};

}  // namespace tandem::detail
