#pragma once

// What a run's folder holds, and how one is claimed and found.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "run/policy_files.hpp"
#include "tandem/config/config.hpp"

namespace tandem::detail {

inline constexpr const char* checkpoint_file = "checkpoint.safetensors";
inline constexpr const char* report_file = "report.html";
inline constexpr const char* log_file = "train.log";
inline constexpr std::string_view seed_prefix = "seed-";

/// `out`, which must hold no run; or if that is empty a new folder named after `source`.
std::filesystem::path claim_folder(const std::string& out, const std::string& source,
                                   const Config& config);
/// Undoes that, for a run that could not start.
void release_folder(const std::filesystem::path& folder);

/// A run's folder stands for its checkpoint. Empty for a run that was killed before it had one.
std::filesystem::path checkpoint_path(const std::filesystem::path& given);

/// The folders within, with numbers in their names in order. None if it is no folder.
std::vector<std::filesystem::path> folders_in(const std::filesystem::path& folder);
/// Those of them that --seeds made.
std::vector<std::filesystem::path> seed_folders(const std::filesystem::path& folder);

/// The kept policies of a run with several learners, by their names. Empty for any other path.
std::map<std::string, std::filesystem::path> learner_policy_files(
    const std::filesystem::path& folder);

/// Refuses an output that would take the place of a file that a run cannot do without.
void require_expendable(const std::filesystem::path& output);

/// As one word of a shell's.
std::string for_shell(const std::filesystem::path& path);

}  // namespace tandem::detail
