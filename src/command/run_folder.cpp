#include "command/run_folder.hpp"

#include <algorithm>

#include "io/files.hpp"
#include "metrics/metrics_csv.hpp"
#include "platform/paths.hpp"
#include "platform/system.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

/// Creating config.json is what claims a folder, so of two racing runs only one gets it.
bool claim(const fs::path& folder, const Config& config) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    refuse("cannot make the folder ", folder, ": ", error.message(), "; give another with --out");
  for (const char* name : {policy_file, checkpoint_file, metrics_file}) {
    if (fs::exists(folder / name, error)) return false;
  }
  try {
    return seed_folders(folder).empty() &&
           create_file(folder / config_file, config.to_json() + "\n");
  } catch (const Error& cause) {
    refuse(cause.what(), "; give another folder with --out");
  }
}

}  // namespace

fs::path claim_folder(const std::string& out, const std::string& source, const Config& config) {
  if (!out.empty()) {
    if (claim(path_of(out), config)) return path_of(out);
    refuse(out,
           " already holds a run. Go on with it by --resume, give --out another folder, or leave "
           "that out for a new one under runs/");
  }
  for (int number = 1;; ++number) {
    fs::path folder = fs::path("runs") / path_of(text(path_of(source).stem(), "-", number));
    if (claim(folder, config)) return folder;
  }
}

void release_folder(const fs::path& folder) {
  std::error_code ignored;
  for (const char* name : {metrics_file, config_file}) fs::remove(folder / name, ignored);
}

fs::path checkpoint_path(const fs::path& given) {
  std::error_code ignored;
  if (!fs::exists(given, ignored)) refuse("cannot resume ", given, ": there is no such folder");
  const bool folder = fs::is_directory(given, ignored);
  if (folder && !fs::exists(given / checkpoint_file, ignored)) {
    if (fs::exists(given / config_file, ignored) && !fs::exists(given / policy_file, ignored) &&
        seed_folders(given).empty())
      return {};
    refuse("cannot resume ", given, ": it has no ", checkpoint_file);
  }
  fs::path path = folder ? given / checkpoint_file : given;
  return path.has_parent_path() ? path : "." / path;
}

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> found;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.is_directory(ignored)) found.push_back(entry.path());
  }
  std::ranges::sort(found, {}, [](const fs::path& path) {
    const std::string name = text(path.filename());
    return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
  });
  return found;
}

std::vector<fs::path> seed_folders(const fs::path& folder) {
  std::vector<fs::path> found = folders_in(folder);
  std::erase_if(found, [](const fs::path& path) {
    std::error_code ignored;
    return !text(path.filename()).starts_with(seed_prefix) ||
           !fs::exists(path / config_file, ignored);
  });
  return found;
}

std::map<std::string, fs::path> learner_policy_files(const fs::path& folder) {
  const std::string ending = text(".", policy_file);
  std::error_code ignored;
  std::map<std::string, fs::path> found;
  if (fs::exists(folder / policy_file, ignored)) return found;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (const std::string name = text(entry.path().filename()); name.ends_with(ending))
      found[name.substr(0, name.size() - ending.size())] = entry.path();
  }
  return found;
}

void require_expendable(const fs::path& output) {
  std::error_code ignored;
  if ((output.extension() == ".safetensors" || output.filename() == config_file ||
       output.filename() == metrics_file || output.filename() == log_file) &&
      fs::exists(output, ignored))
    refuse("--output would overwrite ", output, "; give another file");
}

std::string for_shell(const fs::path& path) { return shell_word(text(path)); }

}  // namespace tandem::detail
