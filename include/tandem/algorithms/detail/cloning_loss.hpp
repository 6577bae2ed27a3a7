#pragma once

#include <span>

#include "tandem/drivers/batches.hpp"
#include "tandem/models/detail/policy_spec.hpp"

namespace tandem::detail {

/// How far a policy's outputs are from demonstrated actions, summed over the action's elements.
///
/// A discrete element has the cross-entropy with its smoothed label, so that a legal choice which
/// was never shown can still be explored. A real one has the squared error of its deterministic
/// action, in halves of its range. Its likelihood would not do, because a script has no variance,
/// and a policy that learned so could not explore. Outputs that set a width are instead drawn to
/// `deviation`.
class CloningLoss {
 public:
  CloningLoss(const PolicySpec& policy, double deviation, double smoothing);

  /// Returns the weighted sum over the rows, and leaves its gradient at the outputs.
  double operator()(const Examples& batch, ConstMatrixView outputs);
  ConstMatrixView gradient() const { return gradient_; }

  /// For the Gaussians whose deviations are no outputs. An unbounded element has no range, so
  /// `spreads` follows the deviation of its demonstrated values.
  void set_deviations(const Examples& batch, std::span<float> spreads,
                      std::span<float> log_deviations) const;

 private:
  float loss_of(Index element, float action, std::span<const float> outputs, Mask mask,
                std::span<float> gradient) const;
  float categorical_loss(Index shown, std::span<const float> logits, Mask legal,
                         std::span<float> gradient) const;
  float beta_loss(float target, std::span<const float> outputs, std::span<float> gradient) const;

  RowLayout layout_;
  Heads heads_;
  bool outputs_deviations_;
  float deviation_;
  float smoothing_;
  Matrix gradient_;
};

}  // namespace tandem::detail
