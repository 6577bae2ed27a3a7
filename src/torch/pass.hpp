#pragma once

#include "torch/graph.hpp"
#include "torch/queue.hpp"

namespace tandem::detail {

struct TorchPass {
  at::Tensor outputs;
  /// The leaf that an input gradient is taken at.
  at::Tensor differentiated;
  /// Defined if the network is recurrent and each sequence has one row.
  at::Tensor next_states;
};

struct PassSettings {
  Mode mode;
  Gradient wanted;
  Precision precision;
  /// Unless null, the device may have some of the input already.
  Transfers* transfers;
};

/// Runs a plan's operations as LibTorch's.
TorchPass run_pass(const Graph& graph, const NetworkInput& input, const PassSettings& settings);

}  // namespace tandem::detail
