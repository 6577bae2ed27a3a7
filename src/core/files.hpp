#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tandem::detail {

/// Refuses a file that is missing, unreadable or longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::uintmax_t limit);

/// Writes beside `path`, syncs and renames, so that `path` is always whole: old or new.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// Creates a file, or returns false if it exists. Of two racing processes only one succeeds.
bool create_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tandem::detail
