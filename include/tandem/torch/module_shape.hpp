#pragma once

#include "tandem/core/matrix.hpp"

namespace tandem {

/// The sizes that the user's module has to fit.
struct ModuleShape {
  /// One sample of its input.
  Shape input{};
  /// The width of a critic's actions; otherwise 0.
  Index actions = 0;
  /// The width of its output.
  Index outputs = 0;

  /// The width of the flattened input with the actions joined to it.
  Index inputs() const { return element_count(input) + actions; }
};

}  // namespace tandem
