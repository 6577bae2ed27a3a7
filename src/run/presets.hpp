#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tandem::detail {

/// The JSON of each file in presets/, by name. The build generates it.
std::map<std::string, std::string_view> preset_texts();

}  // namespace tandem::detail
