#include "io/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>

#include "platform/system.hpp"
#include "tandem/core/detail/limits.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_suffix = ".tmp";

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void cannot_read(const fs::path& path, std::error_code error) {
  refuse("cannot read ", path, ": ", error.message());
}

[[noreturn]] void cannot_write(const fs::path& path, std::string_view cause) {
  throw Error(text("cannot write ", path, ": ", cause));
}

/// A file that did not exist, and that is removed again unless it is kept.
class NewFile {
 public:
  /// Errors speak of `goal`.
  NewFile(fs::path path, const fs::path& goal, File file)
      : path_(std::move(path)), goal_(goal), file_(std::move(file)) {
    check(file_ != nullptr);
  }
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() {
    file_.reset();
    std::error_code ignored;
    if (!kept_) fs::remove(path_, ignored);
  }

  void write(std::span<const std::byte> bytes) {
    check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }

  void keep() {
    check(std::fflush(file_.get()) == 0 && sync(file_.get()) && std::fclose(file_.release()) == 0);
    if (path_ != goal_) move_into_place(path_, goal_);
    kept_ = true;
    sync_folder(goal_.has_parent_path() ? goal_.parent_path() : ".");
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) cannot_write(goal_, last_error().message());
  }

  fs::path path_;
  const fs::path& goal_;
  File file_;
  bool kept_ = false;
};

}  // namespace

std::string read_file(const fs::path& path, std::uintmax_t limit) {
  const File file(open_to_read(path));
  if (!file) cannot_read(path, last_error());
  std::string contents;
  std::array<char, 4096> chunk{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) cannot_read(path, last_error());
    if (contents.size() + count > limit) refuse(path, " is over the limit of ", limit, " bytes");
    contents.append(chunk.data(), count);
  }
  return contents;
}

ByteSource::ByteSource(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) {
    piped_ = std::make_unique<std::string>(read_file(path, limits::piped_bytes));
    memory_ = bytes_of(*piped_);
    size_ = memory_.size();
    return;
  }
  // The size is the open file's, since a running job may rename another into its place.
  file_.reset(open_to_read(path));
  const std::int64_t end = file_ ? seek(file_.get(), 0, SEEK_END) : -1;
  if (end < 0) cannot_read(path, last_error());
  size_ = end;
}

void ByteSource::read(std::uint64_t offset, std::span<std::byte> out) {
  if (out.empty()) return;
  if (!file_) {
    std::ranges::copy(memory_.subspan(offset, out.size()), out.begin());
  } else if (seek(file_.get(), static_cast<std::int64_t>(offset), SEEK_SET) < 0 ||
             std::fread(out.data(), 1, out.size(), file_.get()) != out.size()) {
    refuse(std::feof(file_.get()) != 0 ? "it has been shortened while it was being read"
                                       : last_error().message());
  }
}

void replace_file(const fs::path& path, const std::function<void(const ByteSink&)>& write) {
  std::error_code ignored;
  if (fs::is_other(path, ignored)) cannot_write(path, "it is a device or a pipe, not a file");
  fs::path temporary = path;
  temporary += text(".", std::random_device()(), temporary_suffix);
  File opened(open_new(temporary));
  NewFile file(std::move(temporary), path, std::move(opened));
  write([&](std::span<const std::byte> bytes) { file.write(bytes); });
  file.keep();
}

void replace_file(const fs::path& path, std::string_view contents) {
  replace_file(path, [&](const ByteSink& sink) { sink(bytes_of(contents)); });
}

void remove_leftovers(const fs::path& path) {
  std::error_code ignored;
  for (const fs::path& found :
       fs::directory_iterator(path.has_parent_path() ? path.parent_path() : ".", ignored)) {
    const std::string number = text(found.stem().extension());
    if (found.extension() == temporary_suffix && found.stem().stem() == path.filename() &&
        number.size() > 1 && number.find_first_not_of("0123456789", 1) == std::string::npos) {
      fs::remove(found, ignored);
    }
  }
}

GrowingFile::GrowingFile(fs::path path, std::uint64_t size)
    : path_(std::move(path)), file_(open_to_append(path_)), size_(size) {
  if (!file_ || std::setvbuf(file_.get(), nullptr, _IONBF, 0) != 0)
    cannot_write(path_, last_error().message());
  std::error_code error;
  if (fs::file_size(path_, error) > size) fs::resize_file(path_, size, error);
  if (error) cannot_write(path_, error.message());
}

void GrowingFile::append(std::string_view piece) {
  synced_ = false;
  if (std::fwrite(piece.data(), 1, piece.size(), file_.get()) == piece.size()) {
    size_ += piece.size();
    return;
  }
  const std::string cause = last_error().message();
  std::error_code ignored;
  fs::resize_file(path_, size_, ignored);
  cannot_write(path_, cause);
}

void GrowingFile::sync() {
  if (!synced_ && !detail::sync(file_.get())) cannot_write(path_, last_error().message());
  synced_ = true;
}

bool create_file(const fs::path& path, std::string_view contents) {
  fs::path place = path;
  File opened(open_new(path));
  if (!opened && errno == EEXIST) return false;
  NewFile file(std::move(place), path, std::move(opened));
  file.write(bytes_of(contents));
  file.keep();
  return true;
}

}  // namespace tandem::detail
