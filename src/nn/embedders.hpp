#pragma once

#include "nn/graph_builder.hpp"

namespace tandem::detail {

/// A real matrix is more often a table than a picture, so it takes three axes to be an image.
bool is_image(const Field& field);

struct Embedded {
  GraphBuilder::Value value;
  /// What a module that took this value alone would be told of its shape.
  Shape shape;
};

/// Adds a field, which starts at the word `offset` of a frame, and its embedder.
Embedded embed(GraphBuilder& graph, const Field& field, Index offset);

}  // namespace tandem::detail
