#pragma once

#include "torch/graph.hpp"

namespace tandem::detail {

struct TorchPass {
  at::Tensor outputs;
  /// The leaf that an input gradient is taken at.
  at::Tensor differentiated;
  /// Defined if the network is recurrent and each sequence has one row.
  at::Tensor next_states;
};

/// Runs a plan's operations as LibTorch's.
TorchPass run_pass(const Graph& graph, const NetworkInput& input, Mode mode, Gradient wanted);

}  // namespace tandem::detail
