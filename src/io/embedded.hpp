#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tandem::detail {

/// The text of each file that is built into the library, by its path in the source tree. The build
/// generates it.
std::map<std::string, std::string_view> embedded_files();

}  // namespace tandem::detail
