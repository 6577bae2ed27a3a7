#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "metrics/gif_writer.hpp"
#include "tandem/env/batch.hpp"

namespace tandem::detail {

/// Records the start of one episode at its own pace, small enough for a report.
class Animation {
 public:
  /// Call it after the reset and after each step. It draws only the frames that it keeps, and
  /// refuses an environment that cannot draw.
  void add_step(EnvironmentBatch& batch, Index index, bool is_last);
  void save(const std::filesystem::path& path) const;

 private:
  /// The canvas's pixels, averaged over squares of `shrink_`.
  std::vector<std::uint8_t> shrunk() const;

  Canvas canvas_;
  std::optional<GifWriter> gif_;
  Index shrink_ = 1;
  Index steps_a_frame_ = 1;
  Index steps_ = 0;
  Index frames_ = 0;
};

}  // namespace tandem::detail
