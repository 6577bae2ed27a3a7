#pragma once

#include "nn/graph_builder.hpp"

namespace tandem::detail {

struct Embedded {
  GraphBuilder::Value value;
  /// What a module that took this value alone would be told of its shape.
  Shape shape;
};

/// Adds a field, which starts at the word `offset` of a frame, and its embedder.
Embedded embed(GraphBuilder& graph, const Field& field, Index offset);

}  // namespace tandem::detail
