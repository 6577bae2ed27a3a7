#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "tandem/core/metrics.hpp"

namespace tandem {

/// Writes rows of metrics into a folder, as metrics.csv and as TensorBoard's events, in single
/// precision. `train` has one of its own; this is for a loop that you own.
class MetricsWriter {
 public:
  /// Makes the folder, or goes on after the rows that it holds.
  explicit MetricsWriter(const std::filesystem::path& folder);
  MetricsWriter(MetricsWriter&& other) noexcept;
  MetricsWriter& operator=(MetricsWriter&& other) noexcept;
  ~MetricsWriter();

  /// Refuses a step that is not after the last. Readers see the row at once.
  void write(std::int64_t steps, const Metrics& metrics);
  /// Removes the rows after that step, as for a checkpoint that was saved there.
  void rewind(std::int64_t steps);
  /// Waits until the rows are on the disk.
  void sync();

  std::optional<std::int64_t> last_step() const;

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace tandem
