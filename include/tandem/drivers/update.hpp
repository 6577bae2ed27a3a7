#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "tandem/core/random.hpp"
#include "tandem/nn/descent.hpp"

namespace tandem {

namespace detail {
struct UpdateContext;
}

/// An algorithm's link to its driver during one update. With several ranks each has a part of the
/// minibatch, and these functions work on the whole. So an update rule need not know of ranks.
class Update {
 public:
  explicit Update(detail::UpdateContext& context) : context_(context) {}

  /// The environment steps taken when this round of updates began, for schedules.
  std::int64_t steps() const;
  /// Seeded, and saved in checkpoints.
  Random& random() const;

  /// Steps the optimizer along the gradients that its networks hold. Returns their norm before
  /// clipping.
  double step(Descent& descent) const;
  /// The same, and logs train/gradient_norm and train/learning_rate.
  void step_and_log(Descent& descent) const;
  /// Reports a metric, such as "train/loss". What users see is its mean over the round's updates.
  void log(std::string_view name, double value) const;

  /// Shifts and scales a number for each row, such as its advantage, to mean 0 and deviation 1.
  /// In a `RolloutBatch` the last row of each segment is no step, so it is left out.
  void standardize(std::span<float> values) const;
  /// Turns sums over the steps that this update was given into means over the whole minibatch.
  void average(std::span<double> sums) const;

 private:
  detail::UpdateContext& context_;
};

}  // namespace tandem
