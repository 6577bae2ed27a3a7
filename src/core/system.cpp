#include "core/system.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <system_error>

#include "tandem/core/detail/text.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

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
  const File file(std::fopen(path.string().c_str(), "wbx"));
  if (!file) return last_error();
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
      std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0) {
    return {};
  }
  const std::error_code error = last_error();
  std::error_code ignored;
  fs::remove(path, ignored);
  return error;
}

[[noreturn]] void cannot_write(const fs::path& path, std::error_code error) {
  throw Error(text("cannot write ", path.string(), ": ", error.message()));
}

#ifdef __x86_64__
constexpr std::uint64_t flush_bits = 0x8040;  // Flush-to-zero and denormals-are-zero.
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
constexpr std::uint64_t flush_bits = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t /*mode*/) {}
#endif

}  // namespace

std::string read_file(const fs::path& path, std::uintmax_t limit) {
  const File file(std::fopen(path.string().c_str(), "rb"));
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

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void require_memory(double bytes, std::string_view what, std::string_view advice) {
  const double present =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (present <= 0 || bytes <= present) return;
  const auto whole = [](double count) {
    return count < 0x1p63 ? text(std::llround(count)) : text(count);
  };
  refuse(what, " needs ", whole(bytes), " bytes, but this machine has ", whole(present), "; ",
         advice);
}

int terminal_width() {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

fs::path executable_path(const std::string& invoked_as) {
  std::error_code error;
  const fs::path path = fs::read_symlink("/proc/self/exe", error);
  return error ? fs::path(invoked_as) : path;
}

int hand_over(const fs::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execv(pointers.front(), pointers.data());
  throw Error(text("cannot run ", program.string(), ": ", last_error().message()));
}

FlushDenormals::FlushDenormals() : saved_(float_mode()) { set_float_mode(saved_ | flush_bits); }
FlushDenormals::~FlushDenormals() { set_float_mode(saved_); }

}  // namespace tandem::detail
