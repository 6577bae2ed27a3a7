#pragma once

// metrics.csv: a column `step`, then one for each metric. A cell is empty where there was no value.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "tandem/core/metrics.hpp"

namespace tandem::detail {

inline constexpr const char* metrics_file = "metrics.csv";

/// A row at a time. A last line without its end is one that is being written, and is passed over.
class CsvReader {
 public:
  explicit CsvReader(std::filesystem::path path);

  /// Without `step`.
  const std::vector<std::string>& names() const { return names_; }
  /// False at the end. Refuses a row that is not numbers, or not after the last.
  bool next();
  std::int64_t step() const { return step_; }
  /// NaN for an empty cell.
  const std::vector<double>& values() const { return values_; }
  /// The row as it stands, and where in the file the next one starts.
  const std::string& line() const { return line_; }
  std::uint64_t end() const { return end_; }

 private:
  bool read_line();
  [[noreturn]] void reject(std::string_view problem) const;

  std::filesystem::path path_;
  std::ifstream file_;
  std::vector<std::string> names_;
  std::string line_;
  std::int64_t line_number_ = 0;
  std::uint64_t end_ = 0;
  std::int64_t step_ = -1;
  std::vector<double> values_;
};

class CsvWriter {
 public:
  /// Changes nothing in a file that exists.
  explicit CsvWriter(std::filesystem::path path);

  void write(std::int64_t step, const Metrics& metrics);
  void rewind(std::int64_t step);
  void sync() {
    if (file_) file_->sync();
  }
  std::optional<std::int64_t> last_step() const { return last_step_; }

 private:
  void find_end(std::int64_t step);
  void add_columns(const std::vector<std::string>& more);

  std::filesystem::path path_;
  std::vector<std::string> names_;
  std::optional<std::int64_t> last_step_;
  std::uint64_t end_ = 0;  // Of the last row to keep, until the file is opened.
  std::optional<GrowingFile> file_;
};

}  // namespace tandem::detail
