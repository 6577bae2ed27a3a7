#pragma once

#include <array>
#include <cstdint>

#include "tandem/env/environment.hpp"

namespace tandem {

/// Dispatch-v0, a test of named, mixed and masked actions. Each of four parcels is worth a quarter
/// when all of these are right, and the best play earns 1:
///
/// - `wrap`, a bool, equals `fragile`;
/// - `bay`, an integer, is the first open one from `zone` upwards, going round. Only the mask says
///   which are open, and a closed one is an error;
/// - `force`, within [0, 10], equals 5 + 4 * `weight`. The worth falls to 0 at a miss of 2.
class Dispatch {
 public:
  static constexpr int bays = 4;

  static EnvironmentSpec spec();
  Sample reset(std::uint64_t seed);
  Step<Sample> step(const Action& action);
  const std::array<bool, bays>& mask() const { return open_; }

  std::vector<std::byte> save_state() const;
  void load_state(std::span<const std::byte> state);

 private:
  const Sample& next_parcel();

  std::uint64_t seed_ = 0;
  Random random_;
  Sample parcel_{spec().observation};
  std::array<bool, bays> open_{};
  int sent_ = 0;
};

}  // namespace tandem
