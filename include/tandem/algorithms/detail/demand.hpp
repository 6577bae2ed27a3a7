#pragma once

#include "tandem/algorithms/detail/roles.hpp"

namespace tandem::detail {

/// What an agent will hold, besides any replay.
struct Demand {
  /// Copies of the acting network's weights.
  double copies = 1;
  std::optional<NetworkOptions> critic{};
  double critics = 0;
  /// The rows that go through a network at once, and that wait to be learned from.
  double batch = 1;
  double waiting = 0;
  /// Environments that are stepped together.
  double streams = 0;
};

/// Refuses a demand that the machine's memory cannot meet.
void require_room(const PolicySpec& policy, const Demand& demand);

template <class Options>
Demand demand_of(const Options& options, const Cadence& cadence) {
  // Weights, gradients, two moments, and a target or the weights in use.
  Demand demand{.copies = 5 + static_cast<double>(cadence.lag)};
  if constexpr (requires { options.population; })
    demand.copies += 2 * (std::min)(256.0, static_cast<double>(options.population));
  if constexpr (requires { options.batch_size; })
    demand.batch = static_cast<double>(options.batch_size);
  if constexpr (requires { options.critic_network; }) {
    demand.critic = options.critic_network;
    demand.critics = 1;
  }
  if constexpr (requires { options.n_critics; })
    demand.critics = static_cast<double>(options.n_critics);
  if constexpr (requires { options.lambda; }) {
    demand.waiting = static_cast<double>(cadence.round_steps);
    demand.batch = (std::min)(demand.batch, demand.waiting);
  }
  return demand;
}

}  // namespace tandem::detail
