#pragma once

#include "policy/policy_data.hpp"

namespace tandem::detail {

/// A short episode of made-up observations with what the policy answers, a row a step, for an
/// export to test itself on.
struct Probe {
  explicit Probe(const PolicyData& policy);

  Matrix observations;
  /// The outputs that acting reads, then the action, with every choice legal.
  Matrix expected;
  /// How far another machine's rounding may move each of those. A choice may change at a near-tie.
  Matrix tolerances;
};

}  // namespace tandem::detail
