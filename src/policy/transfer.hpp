#pragma once

#include <string>

#include "tandem/policy/policy.hpp"

namespace tandem::detail {

struct CarriedPolicy {
  Policy policy;
  /// Says what was kept, added and left behind.
  std::string summary;
  /// The observation fields that `earlier` did not have, those of the critic included.
  std::vector<std::string> new_fields;
};

/// `fresh`, with the weights of `earlier` wherever their fields match by name. A new observation
/// field starts with no effect on the outputs, and a new action keeps `fresh`'s weights. It refuses
/// two policies whose layers differ, or that share no observation field or no action field.
CarriedPolicy transfer(const Policy& earlier, const Policy& fresh);

}  // namespace tandem::detail
