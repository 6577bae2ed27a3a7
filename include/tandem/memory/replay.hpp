#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tandem/core/schedule.hpp"
#include "tandem/core/space.hpp"

namespace tandem {

/// Prioritised replay (Schaul et al., 2016). A step's priority is (|error| + epsilon)^alpha, and it
/// is drawn with probability P in proportion. A new step has the greatest priority so far. Its
/// weight in the loss is P^-beta, divided by the greatest in its minibatch.
struct Prioritization {
  double alpha = 0.6;
  Schedule beta = 0.4;
  double epsilon = 1e-6;

  void fields(Fields& table);
};

/// The store of past steps that DQN, DDPG, TD3 and SAC learn from.
struct ReplayOptions {
  std::int64_t capacity = 1'000'000;
  std::optional<Prioritization> prioritized{};
  std::string demonstrations{};
  double demonstration_share = 0.5;

  void fields(Fields& table);
};

/// The memory that a full replay takes. Pages are touched only as it fills.
double replay_bytes(const EnvironmentSpec& spec, const ReplayOptions& options);

}  // namespace tandem
