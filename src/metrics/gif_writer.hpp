#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// Writes a looping GIF89a. Each frame stores only the pixels that differ from the frame before,
/// with a palette of its own: exact for up to 255 colours, and otherwise its commonest.
class GifWriter {
 public:
  GifWriter(Index width, Index height);

  /// `pixels` is [height, width, 3]. The frame is shown for that many hundredths of a second.
  void add(std::span<const std::uint8_t> pixels, int hundredths);
  /// The file of the frames so far.
  std::string file() const { return bytes_ + ';'; }
  std::size_t size() const { return bytes_.size(); }

 private:
  void put(std::initializer_list<Index> bytes);
  void put_words(std::initializer_list<Index> words);

  Index width_;
  Index height_;
  std::vector<std::uint32_t> shown_;  // Each pixel as 0xRRGGBB.
  std::string bytes_;
};

}  // namespace tandem::detail
