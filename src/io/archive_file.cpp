#include "io/archive_file.hpp"

#include <algorithm>
#include <utility>

namespace tandem::detail {
namespace {

constexpr std::string_view other_agent =
    "; was it saved by another algorithm, or with other options?";

}  // namespace

void ArchiveWriter::move(const Item& item) {
  const auto [found, first] =
      tensors_.try_emplace(item.name, Tensor{{item.name, item.type, item.shape}});
  Tensor& tensor = found->second;
  if (first && item.keeping == Keeping::borrowed) {
    tensor.view.bytes = item.bytes;
    return;
  }
  tensor.copy.insert(tensor.copy.end(), item.bytes.begin(), item.bytes.end());
  tensor.view.bytes = tensor.copy;
}

std::vector<TensorView> ArchiveWriter::tensors() const {
  std::vector<TensorView> views;
  for (const auto& entry : tensors_) {
    TensorView view = entry.second.view;
    if (view.shape.empty()) view.shape = {std::ssize(view.bytes) / width_of(view.type)};
    if (!view.bytes.empty()) views.push_back(std::move(view));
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

void ArchiveReader::skip(std::string_view name) {
  const std::string prefix = text(path(), name, "/");
  std::erase_if(cursors_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

bool ArchiveReader::has_group(std::string_view name) const {
  const std::string prefix = text(path(), name, "/");
  const auto first = cursors_.lower_bound(prefix);
  return first != cursors_.end() && first->first.starts_with(prefix);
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

void ArchiveReader::finish() const {
  for (const auto& [name, cursor] : cursors_) {
    if (cursor.position < cursor.entry.size)
      refuse("the agent has no place for all of its '", name, "'", other_agent);
  }
}

}  // namespace tandem::detail
