#pragma once

// What Linux's /proc and /sys say of this process. Where they are missing, nothing is known.

#include <filesystem>
#include <string_view>

namespace tandem::detail {

// The tightest limit of this process's control groups and of those above them, under either
// version, and infinity where there is none. `root` stands for "/".
/// In bytes.
double group_memory_limit(const std::filesystem::path& root = "/");
/// In cores, which need not be whole.
double group_core_limit(const std::filesystem::path& root = "/");

/// The number after `key` in /proc/self/status; 0 without one.
double process_status(std::string_view key);

}  // namespace tandem::detail
