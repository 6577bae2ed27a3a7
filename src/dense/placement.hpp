#pragma once

#include <vector>

#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

/// Some columns of one of a pass's buffers, each of which has a row for each sample. An image or a
/// list always has a whole buffer, and an image has its channels last.
struct Slice {
  std::size_t buffer = 0;
  Index column = 0;
  Index width = 0;

  bool operator==(const Slice&) const = default;
  bool within(const Slice& other) const {
    return buffer == other.buffer && column >= other.column &&
           column + width <= other.column + other.width;
  }
};

/// Where a node's inputs and its value lie. Where it can, an operation writes over its last input,
/// and the parts of a join are written straight into their columns.
struct NodePlaces {
  /// An input that is needed again later is first copied to where the node takes it from.
  struct Copy {
    std::size_t node;
    Slice from;
    Slice to;
    /// Whether a later node reads the original too.
    bool shared;
  };

  std::vector<Copy> copies;
  std::vector<Slice> from;
  Slice to;
};

/// The memory of a pass, for the trainer and for a shipped policy alike.
struct Placement {
  explicit Placement(const Plan& plan);

  std::vector<NodePlaces> nodes;
  /// Of each buffer.
  std::vector<Index> widths;
};

/// A reshape between an image and a flat value turns a matrix of [rows, columns] on its side.
struct Turn {
  Turn(const Node& from, const Node& to);

  Index rows = 1;
  Index columns = 1;
};

/// The pool that takes the entities of each list together.
Window window_over_entities(const Node& list);

}  // namespace tandem::detail
