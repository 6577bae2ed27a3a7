#pragma once

#include "export/onnx_graph.hpp"
#include "policy/policy_data.hpp"

namespace tandem::detail {

/// Adds the outputs that describe the policy's distribution at a temperature of 1, and its value.
/// `mask` is empty for a policy without masks. Refuses a policy that cannot sample.
void write_onnx_distribution(OnnxGraph& graph, const PolicyData& policy,
                             const OnnxGraph::Value& outputs, const OnnxGraph::Value& mask);

}  // namespace tandem::detail
