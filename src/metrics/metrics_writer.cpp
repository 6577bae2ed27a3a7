#include "tandem/metrics/metrics_writer.hpp"

#include "metrics/event_files.hpp"
#include "metrics/metrics_csv.hpp"

namespace tandem {

struct MetricsWriter::Files {
  detail::CsvWriter table;
  detail::EventFiles events;
};

MetricsWriter::MetricsWriter(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) detail::refuse("cannot make the folder ", folder, ": ", error.message());
  files_ = std::make_unique<Files>(
      Files{detail::CsvWriter(folder / detail::metrics_file), detail::EventFiles(folder)});
}

MetricsWriter::MetricsWriter(MetricsWriter&&) noexcept = default;
MetricsWriter& MetricsWriter::operator=(MetricsWriter&&) noexcept = default;
MetricsWriter::~MetricsWriter() = default;

void MetricsWriter::write(std::int64_t steps, const Metrics& metrics) {
  if (steps < 0) detail::refuse("a row's step is ", steps, ", but must be at least 0");
  if (steps <= last_step())
    detail::refuse("the metrics reach step ", *last_step(), " already, so ", steps,
                   " cannot follow; rewind() them first");
  const std::int64_t previous = last_step().value_or(-1);
  files_->table.write(steps, metrics);
  files_->events.write(steps, metrics, previous);
}

void MetricsWriter::rewind(std::int64_t steps) {
  files_->events.rewind(steps);
  files_->table.rewind(steps);
}

void MetricsWriter::sync() {
  files_->table.sync();
  files_->events.sync();
}

std::optional<std::int64_t> MetricsWriter::last_step() const { return files_->table.last_step(); }

}  // namespace tandem
