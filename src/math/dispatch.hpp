#pragma once

#include "tandem/math/instruction_set.hpp"

namespace tandem::detail {

/// The set that `wanted` stands for. Refuses one that is not available.
InstructionSet usable(InstructionSet wanted);

}  // namespace tandem::detail
