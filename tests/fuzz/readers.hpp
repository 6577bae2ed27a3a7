#pragma once

// Each reader of outside input, as a function of bytes with some valid examples. Anything but a
// refusal, or a network that is not finite, is a fault.

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tandem::test {

struct Reader {
  /// Returns whether the input was accepted.
  std::function<bool(const std::string& input)> read;
  std::function<std::vector<std::string>()> examples;
};

/// config, policy, checkpoint, lines, demonstrations, metrics and pipe. They keep a file or two in
/// `scratch`.
std::map<std::string, Reader> readers(const std::filesystem::path& scratch);

}  // namespace tandem::test
