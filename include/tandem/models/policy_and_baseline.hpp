#pragma once

#include <optional>

#include "tandem/models/distribution_model.hpp"
#include "tandem/models/network_baseline.hpp"

namespace tandem {

/// The networks of PPO and IMPALA.
template <Network N>
struct PolicyAndBaseline {
  DistributionModel<N> policy;
  /// Empty when the two share a trunk, and the policy's network gives the values.
  std::optional<NetworkBaseline<N>> baseline;
};

}  // namespace tandem
