#include "io/archive_file.hpp"

#include <algorithm>
#include <utility>

namespace tandem::detail {
namespace {

constexpr std::string_view other_agent =
    "; was it saved by another algorithm, or with other options?";

std::span<std::byte> bytes_of_rows(MatrixView rows) {
  return std::as_writable_bytes(std::span(rows.data(), rows.rows() * rows.columns()));
}

}  // namespace

void ArchiveWriter::move(const Item& item) {
  Tensor& tensor =
      tensors_.try_emplace(item.name, Tensor{{item.name, item.type, item.shape}}).first->second;
  tensor.copy.insert(tensor.copy.end(), item.bytes.begin(), item.bytes.end());
  tensor.view.bytes = tensor.copy;
}

bool ArchiveWriter::postpone(std::string_view name, const Bulk& owned) {
  if (contents_ == Contents::backup || element_count(owned.shape) == 0) return true;
  const std::string whole = text(path(), name);
  const auto make = [whole, read = owned.read] {
    std::vector<float> values = read();
    if (!all_finite(values)) refuse("its '", whole, "' is not finite");
    return values;
  };
  tensors_[whole] = {{.name = whole, .shape = owned.shape, .make = make}};
  return true;
}

bool ArchiveWriter::postpone(std::string_view name, MatrixView rows,
                             const RowCheck& /*require_valid*/) {
  const std::string whole = text(path(), name);
  if (contents_ != Contents::backup)
    tensors_[whole] = {{.name = whole, .type = NumberType::i32, .bytes = bytes_of_rows(rows)}};
  return true;
}

std::vector<TensorView> ArchiveWriter::tensors() const {
  std::vector<TensorView> views;
  for (const auto& entry : tensors_) {
    TensorView view = entry.second.view;
    if (view.shape.empty())
      view.shape = {view.make ? 1 : std::ssize(view.bytes) / width_of(view.type)};
    if (view.make || !view.bytes.empty()) views.push_back(std::move(view));
  }
  return views;
}

ArchiveReader::ArchiveReader(TensorFile& file, Contents contents)
    : file_(file), contents_(contents) {
  for (const auto& [name, entry] : file.tensors()) cursors_[name].entry = entry;
}

ArchiveReader::Cursor& ArchiveReader::find(const std::string& name) {
  const auto found = cursors_.find(name);
  if (found == cursors_.end()) refuse("it has no '", name, "'", other_agent);
  return found->second;
}

void ArchiveReader::expect(std::string_view name, Index count, Index bytes) {
  if (count == 0 || bytes == 0) return;
  const Cursor& cursor = find(text(path(), name));
  require(static_cast<std::uint64_t>(count) <= (cursor.entry.size - cursor.position) / bytes, name);
}

void ArchiveReader::move(const Item& item) {
  if (item.bytes.empty()) return;
  Cursor& cursor = find(item.name);
  const TensorFile::Entry& entry = cursor.entry;
  if (!item.shape.empty() && entry.shape != item.shape)
    refuse("its '", item.name, "' has the shape ", entry.shape, ", but the agent's has ",
           item.shape);
  if (entry.type != item.type || item.bytes.size() > entry.size - cursor.position)
    refuse("its '", item.name, "' has too few numbers, or the wrong type", other_agent);

  if (cursor.cache.empty() && item.bytes.size() == entry.size) {
    file_.read(entry, item.bytes);
  } else {
    if (cursor.cache.empty()) {
      cursor.cache.resize(entry.size);
      file_.read(entry, cursor.cache);
    }
    std::copy_n(&cursor.cache[cursor.position], item.bytes.size(), item.bytes.begin());
  }
  cursor.position += item.bytes.size();
}

bool ArchiveReader::postpone(std::string_view name, const Bulk& owned) {
  if (contents_ == Contents::backup || element_count(owned.shape) == 0) return true;
  std::vector<float> checked(element_count(owned.shape));
  array(name, std::span(checked), owned.shape);
  when_loaded([this, write = owned.write, entry = find(text(path(), name)).entry] {
    std::vector<float> values(entry.size / sizeof(float));
    file_.read(entry, std::as_writable_bytes(std::span(values)));
    write(std::move(values));
  });
  return true;
}

bool ArchiveReader::postpone(std::string_view name, MatrixView rows,
                             const RowCheck& require_valid) {
  if (contents_ == Contents::backup || rows.rows() == 0) return true;
  Cursor& cursor = find(text(path(), name));
  require(cursor.entry.type == NumberType::i32 && cursor.entry.size == bytes_of_rows(rows).size(),
          name);
  const Index at_a_time = 1 + (Index{1} << 16U) / rows.columns();
  Matrix part;
  for (Index first = 0; first < rows.rows(); first += at_a_time) {
    part.resize(std::min(at_a_time, rows.rows() - first), rows.columns());
    const auto bytes = bytes_of_rows(part);
    file_.read({.offset = cursor.entry.offset + cursor.position, .size = bytes.size()}, bytes);
    cursor.position += bytes.size();
    for (Index i = 0; i < part.rows(); ++i) require_valid(part.row(i).data());
  }
  when_loaded([this, rows, entry = cursor.entry] { file_.read(entry, bytes_of_rows(rows)); });
  return true;
}

void ArchiveReader::skip(std::string_view name) {
  const std::string prefix = text(path(), name, "/");
  std::erase_if(cursors_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  cursors_.erase(text(path(), name));
}

bool ArchiveReader::lacks(std::string_view name) const {
  const std::string prefix = text(path(), name, "/");
  const auto first = cursors_.lower_bound(prefix);
  return !cursors_.contains(text(path(), name)) &&
         (first == cursors_.end() || !first->first.starts_with(prefix));
}

std::map<std::string, Shape> ArchiveReader::shapes_in(std::string_view group) const {
  const std::string prefix = text(path(), group, "/");
  std::map<std::string, Shape> shapes;
  for (const auto& [name, cursor] : cursors_) {
    if (name.starts_with(prefix) && name.find('/', prefix.size()) == std::string::npos &&
        cursor.entry.type == NumberType::f32)
      shapes[name.substr(prefix.size())] = cursor.entry.shape;
  }
  return shapes;
}

void ArchiveReader::rename(const std::function<std::string(std::string)>& new_name) {
  for (auto& [name, cursor] : std::exchange(cursors_, {})) {
    if (!cursors_.emplace(new_name(name), std::move(cursor)).second)
      refuse("the agent has no place for its '", name, "'", other_agent);
  }
}

void ArchiveReader::insert(const std::function<void(Archive&)>& persist) {
  ArchiveWriter writer(contents_);
  persist(writer);
  for (const TensorView& tensor : writer.tensors()) {
    cursors_[tensor.name] = {
        .entry = {.type = tensor.type, .shape = tensor.shape, .size = tensor.bytes.size()},
        .cache = {tensor.bytes.begin(), tensor.bytes.end()}};
  }
}

void ArchiveReader::require_read_outside(std::string_view group) const {
  for (const auto& [name, cursor] : cursors_) {
    if (cursor.position < cursor.entry.size &&
        (group.empty() || !name.starts_with(text(group, "/"))))
      refuse("the agent has no place for all of its '", name, "'", other_agent);
  }
}

void ArchiveReader::finish() {
  require_read_outside({});
  for (const auto& work : std::exchange(postponed_, {})) work();
}

}  // namespace tandem::detail
