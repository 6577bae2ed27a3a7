#pragma once

#include <span>
#include <vector>

#include "tandem/math/detail/drawn_actions.hpp"
#include "tandem/memory/transitions.hpp"

namespace tandem::detail {

/// What an `ActorCriticModel` holds for one block of rows, and its arithmetic between the passes.
struct CriticScratch {
  /// Of one critic and its target.
  struct Results {
    ConstMatrixView targets;
    ConstMatrixView values;
    Matrix at_values;
    ConstMatrixView at_actions;
  };

  explicit CriticScratch(std::size_t count) : critics(count) {}

  void take_least_target(std::span<float> least) const;
  /// Puts each critic's errors into its `at_values`, and their mean size into `sizes`, which starts
  /// at 0. Returns the sum of all the values.
  double find_td_errors(const Transitions& steps, std::span<const float> next,
                        std::span<float> sizes);
  /// For each row, takes the gradient of whichever of the first `count` critics values it least.
  /// Returns the sum of those values.
  double take_least_judgement(Index count);

  std::vector<Results> critics;
  ConstMatrixView actor_outputs;
  DrawnActions drawn;
  std::vector<float> next_values;
  Matrix at_actions;
};

}  // namespace tandem::detail
