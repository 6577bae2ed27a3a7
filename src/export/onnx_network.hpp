#pragma once

#include "export/onnx_graph.hpp"
#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

struct OnnxPass {
  OnnxGraph::Value outputs;
  /// The parts of the next recurrent state.
  std::vector<OnnxGraph::Value> state{};
};

/// Adds a plan's operations. `fields` has each of its inputs' frames as rows of floats, before any
/// rescaling. `state` is unused unless the network is recurrent.
OnnxPass write_onnx_network(OnnxGraph& graph, const Plan& plan, const Weights& weights,
                            const std::vector<OnnxGraph::Value>& fields,
                            const OnnxGraph::Value& state);

}  // namespace tandem::detail
