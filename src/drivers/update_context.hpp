#pragma once

#include <optional>
#include <vector>

#include "agent/driver.hpp"
#include "tandem/drivers/batches.hpp"
#include "tandem/drivers/update.hpp"

namespace tandem::detail {

/// What is behind an `Update`. A driver keeps one, so that its memory is reused.
struct UpdateContext {
  /// Starts an update on `own_steps` steps. `communicator` is null unless other ranks have more.
  Update begin(std::int64_t environment_steps, Index own_steps,
               Communicator* communicator = nullptr) {
    steps = environment_steps;
    batch_steps = own_steps;
    ranks = communicator;
    segments = {};
    own_share.reset();
    stepped = false;
    return Update(*this);
  }

  Driver& driver;
  std::int64_t steps = 0;
  Index batch_steps = 0;
  Communicator* ranks = nullptr;
  /// Empty unless the batch is a whole rollout, which has more rows than steps.
  std::span<const RolloutSegment> segments{};
  /// This rank's share of the whole minibatch's steps, once an all-reduce has shown it.
  std::optional<float> own_share{};
  /// Whether an optimizer has stepped.
  bool stepped = false;
  std::vector<double> sums{};
  std::vector<float> gradients{};
  std::vector<float> step_values{};
};

}  // namespace tandem::detail
