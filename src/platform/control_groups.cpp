#include "platform/control_groups.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "platform/system.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

constexpr double no_limit = std::numeric_limits<double>::infinity();

/// Empty for a file that cannot be read.
std::string system_file(const fs::path& path) {
  std::string contents;
  std::FILE* file = open_to_read(path);
  if (file == nullptr) return contents;
  for (int letter = 0; (letter = std::fgetc(file)) != EOF;) contents += static_cast<char>(letter);
  static_cast<void>(std::fclose(file));
  return contents;
}

/// Takes what is before the next `separator` off the front of `rest`.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

bool lists(std::string_view names, std::string_view name) {
  return text(",", names, ",").find(text(",", name, ",")) != std::string::npos;
}

/// "max", -1 and an empty file all mean that there is none.
double limit_in(std::string_view word) {
  const auto number = static_cast<double>(std::strtoll(std::string(word).c_str(), nullptr, 10));
  return number > 0 ? number : no_limit;
}

/// This process's group, from lines such as "4:cpu,cpuacct:/slurm/job_7". Version 2's line has no
/// controller.
std::string group_of(const fs::path& root, std::string_view controller) {
  const std::string groups = system_file(root / "proc/self/cgroup");
  for (std::string_view rest = groups; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    take_until(line, ':');
    if (lists(take_until(line, ':'), controller)) return std::string(line);
  }
  return {};
}

/// The least of `read(folder)` over the group of that controller and those above it.
double tightest(const fs::path& root, std::string_view controller,
                double (*read)(const fs::path& folder)) {
  double least = no_limit;
  const std::string mounts = system_file(root / "proc/self/mountinfo");
  for (std::string_view rest = mounts; !rest.empty();) {
    // "ID PARENT DEVICE GROUP FOLDER OPTIONS... - TYPE SOURCE CONTROLLERS"
    std::string_view line = take_until(rest, '\n');
    const bool first_version = line.find(" - cgroup ") != std::string_view::npos &&
                               lists(line.substr(line.rfind(' ') + 1), controller);
    if (!first_version && line.find(" - cgroup2 ") == std::string_view::npos) continue;
    for (int field = 0; field < 3; ++field) take_until(line, ' ');
    // A container mounts only its own group, whose path is then no part of the folders'.
    const fs::path mounted = take_until(line, ' ');
    fs::path folder = root / fs::path(take_until(line, ' ')).relative_path();
    const fs::path below =
        fs::path(group_of(root, first_version ? controller : "")).lexically_relative(mounted);
    if (below.empty() || *below.begin() == "..") continue;  // Another group's mount.
    least = std::min(least, read(folder));
    for (const fs::path& part : below) least = std::min(least, read(folder /= part));
  }
  return least;
}

}  // namespace

double group_memory_limit(const fs::path& root) {
  return tightest(root, "memory", [](const fs::path& folder) {
    return std::min(limit_in(system_file(folder / "memory.max")),
                    limit_in(system_file(folder / "memory.limit_in_bytes")));
  });
}

double group_core_limit(const fs::path& root) {
  return tightest(root, "cpu", [](const fs::path& folder) {
    std::string both = system_file(folder / "cpu.max");
    if (both.empty())
      both = text(system_file(folder / "cpu.cfs_quota_us"), " ",
                  system_file(folder / "cpu.cfs_period_us"));
    std::string_view rest = both;
    const double quota = limit_in(take_until(rest, ' '));
    const double period = limit_in(rest);
    return period == no_limit ? no_limit : quota / period;
  });
}

double process_status(std::string_view key) {
  const std::string status = system_file("/proc/self/status");
  const std::size_t found = status.find(key);
  if (found == std::string::npos) return 0;
  return static_cast<double>(std::strtoll(&status[found + key.size()], nullptr, 10));
}

}  // namespace tandem::detail
