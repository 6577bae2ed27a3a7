#pragma once

#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

/// Works out one field's embedder.
PlannedInput plan_input(const NetworkSpec& spec, const Field& field, Index offset);

}  // namespace tandem::detail
