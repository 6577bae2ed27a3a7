#pragma once

#include <memory>

#include "tandem/env/batch.hpp"

namespace tandem::detail {

/// A view of `batch`, which has to outlive it, with the named fields of its observations, masks and
/// actions in the order of `model`'s. Null if they have that order already.
std::unique_ptr<EnvironmentBatch> reordered(EnvironmentBatch& batch, const EnvironmentSpec& model);

}  // namespace tandem::detail
