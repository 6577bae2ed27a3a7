#pragma once

// The names of those files in a run's folder that both the library and the command refer to.

namespace tandem::detail {

inline constexpr const char* config_file = "config.json";
inline constexpr const char* policy_file = "policy.safetensors";

}  // namespace tandem::detail
