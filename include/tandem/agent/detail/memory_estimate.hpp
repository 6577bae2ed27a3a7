#pragma once

#include <optional>

#include "tandem/memory/replay.hpp"
#include "tandem/models/detail/policy_spec.hpp"

namespace tandem::detail {

/// What an agent will hold, to estimate its memory from before it is built.
struct MemoryEstimate {
  /// Weights, gradients, two moments, and a target or the weights in use.
  static constexpr double trained_copies = 5;
  /// Of the acting network, to evaluate and save it: the best policy with its weights by name and
  /// in the kernels' order, and the network through which a checkpoint takes them, as that is
  /// built.
  static constexpr double policy_copies = 7;

  /// Copies of the acting network's weights.
  double copies = trained_copies;
  std::optional<NetworkOptions> critic{};
  double critics = 0;
  /// The rows that go through a network at once, and that wait to be learned from.
  double batch = 1;
  double waiting = 0;
  /// Environments that are stepped together.
  double streams = 0;
  std::optional<ReplayOptions> replay{};
};

/// Refuses an agent that the machine's memory cannot hold.
void require_room(const PolicySpec& policy, const MemoryEstimate& estimate);

}  // namespace tandem::detail
