#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "io/files.hpp"
#include "tandem/core/metrics.hpp"

namespace tandem::detail {

/// A folder's TensorBoard events. A writer never adds to an earlier one's file, nor removes it,
/// because a TensorBoard that is watching remembers where it was.
class EventFiles {
 public:
  explicit EventFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// `previous` is the step of the row before, or -1.
  void write(std::int64_t step, const Metrics& metrics, std::int64_t previous);
  /// Cuts Tandem's own files off after that step, and at any record that is not whole.
  void rewind(std::int64_t step);
  void sync() {
    if (file_) file_->sync();
  }

 private:
  std::vector<std::filesystem::path> own_files() const;

  std::filesystem::path folder_;
  std::optional<GrowingFile> file_;
};

}  // namespace tandem::detail
