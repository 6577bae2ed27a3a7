#pragma once

#include <filesystem>
#include <memory>

#include "tandem/core/detail/kept_values.hpp"
#include "tandem/core/space.hpp"

namespace tandem {

/// One step of a demonstration. Its arrays take whatever `Values` does.
struct DemonstrationStep {
  detail::KeptValues observation{};
  /// In the environment's units.
  detail::KeptValues action{};
  /// Only cloning can do without it.
  double reward = 0;
  bool terminated = false;
  bool truncated = false;
  /// Unset: every choice was legal.
  detail::KeptValues mask{};
  /// Read only after a truncation. Without it, a replay leaves that step out.
  detail::KeptValues next_observation{};
};

/// Records one player's steps as JSON Lines. Each step is in the file when `add` returns, so a
/// program that dies loses none. One thread at a time may use it.
class DemonstrationWriter {
 public:
  /// Refuses a file that exists.
  DemonstrationWriter(const std::filesystem::path& path, const EnvironmentSpec& spec);
  DemonstrationWriter(DemonstrationWriter&& other) noexcept;
  DemonstrationWriter& operator=(DemonstrationWriter&& other) noexcept;
  ~DemonstrationWriter();

  /// A step that does not fit the spaces is refused, and nothing of it is written.
  void add(const DemonstrationStep& step);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tandem
