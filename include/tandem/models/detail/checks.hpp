#pragma once

#include <string_view>

#include "tandem/memory/transitions.hpp"
#include "tandem/nn/spec.hpp"

namespace tandem::detail {

inline void require_outputs(std::string_view role, const NetworkSpec& network, Index outputs) {
  if (network.outputs != outputs)
    refuse(role, " needs ", outputs, " outputs, not ", network.outputs);
}

inline void require_rows(std::string_view what, Index given, Index rows) {
  if (given != rows) refuse("the batch has ", rows, " observations but ", given, " ", what);
}

inline void require_actions(ConstMatrixView actions, Index rows, Index size) {
  require_rows("actions", actions.rows(), rows);
  if (actions.columns() != size) refuse("an action has ", size, " values, not ", actions.columns());
}

/// Returns the number of rows.
inline Index checked_rows(const Transitions& batch, Index action_size) {
  const Index rows = batch.observations.rows();
  require_actions(batch.actions, rows, action_size);
  require_rows("rewards", std::ssize(batch.rewards), rows);
  require_rows("discounts", std::ssize(batch.discounts), rows);
  require_rows("next observations", batch.next_observations.rows(), rows);
  if (!batch.weights.empty()) require_rows("weights", std::ssize(batch.weights), rows);
  return rows;
}

}  // namespace tandem::detail
