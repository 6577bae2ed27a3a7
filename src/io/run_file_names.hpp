#pragma once

// The files of a run's folder that the library reads or points to, as well as the command.

namespace tandem::detail {

inline constexpr const char* config_file = "config.json";
inline constexpr const char* policy_file = "policy.safetensors";

}  // namespace tandem::detail
