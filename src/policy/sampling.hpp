#pragma once

// The distribution that a shipped policy's outputs describe. A temperature T raises its density to
// the power 1 / T. The exported C file has the same arithmetic and the same random numbers.

#include <cstdint>
#include <optional>
#include <span>

#include "policy/policy_data.hpp"

namespace tandem::detail {

/// A lower temperature, other than 0, counts as the first of these. A higher one is refused.
inline constexpr float least_temperature = 1e-6F;
inline constexpr float most_temperature = 1e6F;

void require_temperature(double temperature);
/// Whether every element of the action has a distribution.
bool can_sample(const PolicyData& policy);
/// Refuses a policy that cannot sample, and says why.
void require_sampling(const PolicyData& policy);
/// One for each choice of an integer, and two for a bool.
Index probability_count(const Head& head);
Index probability_count(const PolicyData& policy);
bool has_value(const PolicyData& policy);

/// What the network has said of one observation.
class ActionOutputs {
 public:
  ActionOutputs(const PolicyData& policy, std::span<const float> outputs, Mask mask)
      : policy_(policy), outputs_(outputs), mask_(mask) {}

  /// In the environment's units. It advances `random` once for each element.
  void sample(float temperature, std::uint64_t& random, std::span<float> action) const;
  void write_probabilities(float temperature, std::span<float> probabilities) const;
  std::optional<float> value() const;

 private:
  const PolicyData& policy_;
  std::span<const float> outputs_;
  Mask mask_;
};

}  // namespace tandem::detail
