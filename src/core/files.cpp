#include "core/files.hpp"

#include <array>
#include <cerrno>
#include <memory>
#include <random>
#include <system_error>

#include "core/system.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() { return {errno, std::generic_category()}; }

/// Writes a file that must not exist yet, and leaves none behind on failure.
std::error_code write_new(const fs::path& path, std::string_view contents) {
  File file(open_new(path));
  if (!file) return last_error();
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
      std::fflush(file.get()) == 0 && sync(file.get())) {
    return {};
  }
  const std::error_code error = last_error();
  file.reset();  // Windows does not remove an open file.
  std::error_code ignored;
  fs::remove(path, ignored);
  return error;
}

[[noreturn]] void cannot_write(const fs::path& path, std::error_code error) {
  throw Error(text("cannot write ", path.string(), ": ", error.message()));
}

}  // namespace

std::string read_file(const fs::path& path, std::uintmax_t limit) {
  const File file(open_to_read(path));
  if (!file) refuse("cannot read ", path.string(), ": ", last_error().message());
  std::string contents;
  std::array<char, 4096> chunk{};
  while (std::feof(file.get()) == 0) {
    contents.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ferror(file.get()) != 0) {
      refuse("cannot read ", path.string(), ": ", last_error().message());
    }
    if (contents.size() > limit) refuse(path.string(), " is over the limit of ", limit, " bytes");
  }
  return contents;
}

void replace_file(const fs::path& path, std::string_view contents) {
  fs::path temporary = path;
  temporary += text(".", std::random_device()(), ".tmp");
  std::error_code error = write_new(temporary, contents);
  if (error) cannot_write(path, error);
  fs::rename(temporary, path, error);
  if (error) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    cannot_write(path, error);
  }
}

bool create_file(const fs::path& path, std::string_view contents) {
  const std::error_code error = write_new(path, contents);
  if (error && error != std::errc::file_exists) cannot_write(path, error);
  return !error;
}

}  // namespace tandem::detail
