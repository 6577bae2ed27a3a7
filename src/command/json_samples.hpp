#pragma once

#include <vector>

#include "core/json.hpp"
#include "tandem/core/sample.hpp"

namespace tandem::detail {

/// An observation and its mask, in flat form.
struct Sighting {
  std::vector<double> observation{};
  std::vector<double> mask{};
};

/// A field is a number, or a list that is flat or nested as its shape. Named fields are an object.
/// A masked spec takes {"observation": ..., "mask": ...}.
Sighting read_sighting(const EnvironmentSpec& spec, const Json& input);
Json write_action(const Action& action);

}  // namespace tandem::detail
