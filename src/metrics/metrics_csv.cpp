#include "metrics/metrics_csv.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "io/json.hpp"

namespace tandem::detail {
namespace {

constexpr std::string_view step_column = "step";

/// A spreadsheet would take a cell that starts with a sign for a formula, unless it has this first.
constexpr char text_mark = '\'';

std::string as_cell(const std::string& name) {
  const bool marked = name.find_first_of("=+-@\t\r\n '") == 0;
  if (!marked && name.find_first_of(",;\"\t\r\n") == std::string::npos) return name;
  std::string cell = "\"";
  if (marked) cell += text_mark;
  for (const char letter : name) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::vector<std::string> split_header(std::string_view header) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (quoted && header.substr(i, 2) == R"("")") {
      cells.back() += header[i++];
    } else if (header[i] == '"') {
      quoted = !quoted;
    } else if (header[i] == ',' && !quoted) {
      cells.emplace_back();
    } else if (header[i] != '\r' || quoted) {
      cells.back() += header[i];
    }
  }
  for (std::string& cell : cells) cell.erase(0, cell.starts_with(text_mark) ? 1 : 0);
  return cells;
}

void require_metric_name(const std::string& name) {
  if (name.empty() || name == step_column)
    refuse("a metric needs a name, and one other than '", step_column, "'");
  if (parse_json(dump_json(name), "a name") != name)
    refuse("the name of the metric ", dump_json(name), " is not UTF-8");
}

}  // namespace

CsvReader::CsvReader(std::filesystem::path path)
    : path_(std::move(path)), file_(path_, std::ios::binary) {
  if (!file_) refuse("cannot read ", path_, ": ", std::generic_category().message(errno));
  std::string header;
  bool quoted = false;
  while (read_line()) {
    header += line_;
    quoted = quoted != (std::ranges::count(line_, '"') % 2 == 1);
    if (!quoted || std::ssize(header) > limits::config_bytes) break;
    header += '\n';
  }
  if (quoted) reject("a quotation mark in its header is never closed");
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  names_ = split_header(std::string_view(header).substr(
      header.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  if (names_.front() != step_column || names_.size() > limits::entries + 1)
    reject(
        "it is not a table of metrics, whose header is 'step' and at most 4096 names between "
        "commas");
  names_.erase(names_.begin());
  values_.resize(names_.size());
}

bool CsvReader::read_line() {
  if (!std::getline(file_, line_) || file_.eof()) return false;
  end_ += line_.size() + 1;
  ++line_number_;
  return true;
}

bool CsvReader::next() {
  do {
    if (!read_line()) return false;
    if (line_.ends_with('\r')) line_.pop_back();
  } while (line_.empty());

  const char* const last = line_.data() + line_.size();
  const std::int64_t before = step_;
  const char* at = std::from_chars(line_.data(), last, step_).ptr;
  if (step_ <= before) reject("its step is not a whole number above the one before");
  for (double& value : values_) {
    value = std::numeric_limits<double>::quiet_NaN();
    if (at != last && *at == ',') at = read_real(at + 1, last, value).ptr;
  }
  if (at != last) reject("it is not one number or empty cell for each column");
  return true;
}

void CsvReader::reject(std::string_view problem) const {
  refuse(path_, ", line ", std::max<std::int64_t>(line_number_, 1), ": ", problem,
         "; mend the file or move it away");
}

CsvWriter::CsvWriter(std::filesystem::path path) : path_(std::move(path)) {
  remove_leftovers(path_);
  std::error_code ignored;
  if (!std::filesystem::exists(path_, ignored)) replace_file(path_, text(step_column, "\n"));
  find_end(std::numeric_limits<std::int64_t>::max());
}

void CsvWriter::find_end(std::int64_t step) {
  file_.reset();
  CsvReader reader(path_);
  names_ = reader.names();
  last_step_.reset();
  for (end_ = reader.end(); reader.next() && reader.step() <= step; end_ = reader.end())
    last_step_ = reader.step();
}

void CsvWriter::rewind(std::int64_t step) {
  if (last_step_ > step) find_end(step);
  if (!file_) file_.emplace(path_, end_);
}

void CsvWriter::add_columns(const std::vector<std::string>& more) {
  if (names_.size() + more.size() > limits::entries)
    refuse("there are over ", limits::entries, " metrics, which is the limit");
  std::string header(step_column);
  for (const std::string& name : names_) header += "," + as_cell(name);
  for (const std::string& name : more) {
    require_metric_name(name);
    header += "," + as_cell(name);
  }
  const std::string padding = std::string(more.size(), ',') + '\n';
  if (file_) end_ = file_->size();
  file_.reset();  // Windows does not replace an open file.
  replace_file(path_, [&](const ByteSink& sink) {
    sink(bytes_of(header + '\n'));
    for (CsvReader reader(path_); reader.next();) sink(bytes_of(reader.line() + padding));
  });
  find_end(std::numeric_limits<std::int64_t>::max());
}

void CsvWriter::write(std::int64_t step, const Metrics& metrics) {
  std::vector<std::string> more;
  for (const auto& [name, value] : metrics) {
    if (std::ranges::find(names_, name) == names_.end()) more.push_back(name);
  }
  if (!more.empty()) add_columns(more);

  std::string row = text(step);
  for (const std::string& name : names_) {
    row += ',';
    if (const auto value = metrics.find(name)) append(row, static_cast<float>(*value));
  }
  if (!file_) file_.emplace(path_, end_);
  file_->append(row + '\n');
  last_step_ = step;
}

}  // namespace tandem::detail
