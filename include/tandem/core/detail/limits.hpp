#pragma once

// The limits on input that docs/files.md states.

#include <cstdint>

namespace tandem::detail::limits {

inline constexpr std::int64_t config_bytes = 1 << 20;
inline constexpr int nesting = 64;
/// The keys of one object, the entries of a list of anything but reals, and the fields of a space.
inline constexpr std::int64_t entries = 4096;
inline constexpr std::int64_t layers = 1024;

/// The values in one JSON text.
inline constexpr std::int64_t json_values = 1 << 22;
inline constexpr std::int64_t header_bytes = 32 << 20;
inline constexpr std::int64_t tensors = 1 << 16;
/// Of a policy or a checkpoint that comes through a pipe, and so has to be held whole.
inline constexpr std::int64_t piped_bytes = 256 << 20;

/// Of one message to or from an environment in another process.
inline constexpr std::int64_t message_bytes = 1 << 30;
/// With its history.
inline constexpr std::int64_t observation_values = 1 << 26;
inline constexpr std::int64_t action_values = 1 << 20;
/// The names that one environment reports numbers under.
inline constexpr std::int64_t reported_numbers = 1000;
/// In pixels.
inline constexpr std::int64_t frame_side = 8192;

}  // namespace tandem::detail::limits
