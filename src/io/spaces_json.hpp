#pragma once

#include "io/json.hpp"
#include "tandem/core/space.hpp"

namespace tandem::detail {

/// Reads {"observation": SPACE, "action": SPACE, "masked": BOOL}, where a space is an object with a
/// "type" and the arguments of that type's constructor.
EnvironmentSpec read_spaces(const Json& document);

}  // namespace tandem::detail
