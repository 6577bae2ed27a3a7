#pragma once

#include <ATen/core/Tensor.h>

#include "tandem/nn/network.hpp"
#include "tandem/torch/detail/engine.hpp"

namespace tandem::detail {

/// Runs a module of the user's. On a GPU that may move its parameters to other memory.
at::Tensor run_module(const BuiltModule& built, Mode mode, const at::Tensor& input,
                      const at::Tensor& actions);

}  // namespace tandem::detail
