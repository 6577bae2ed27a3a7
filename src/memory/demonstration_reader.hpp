#pragma once

#include <cstdint>
#include <filesystem>
#include <streambuf>
#include <string>
#include <vector>

#include "memory/stored_episode.hpp"

namespace tandem::detail {

struct Demonstrations {
  /// One that has a `next_observation` ends with that frame, and no action.
  std::vector<StoredEpisode> episodes{};
  std::int64_t steps = 0;
  /// The name of a file that has steps and not one reward, if there is one.
  std::string unrewarded{};
  /// Of all the numbers, however they were written.
  std::uint64_t hash = 0;
  /// What the user should know, if anything.
  std::string notice{};
};

/// Reads JSON Lines for those spaces. The observation's `optional` fields may be missing.
class DemonstrationReader {
 public:
  DemonstrationReader(const EnvironmentSpec& spec, std::vector<std::string> optional);

  /// A file, or every .jsonl file of a folder. It refuses one that holds no step.
  Demonstrations read(const std::filesystem::path& path);
  /// Messages call it `name`. Its last episode ends with it.
  void add(std::streambuf& source, const std::string& name, Demonstrations& all);

 private:
  RowLayout layout_;
  std::vector<std::string> optional_;
};

}  // namespace tandem::detail
