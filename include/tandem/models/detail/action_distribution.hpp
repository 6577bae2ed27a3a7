#pragma once

#include <span>
#include <vector>

#include "tandem/math/distributions.hpp"
#include "tandem/models/detail/heads.hpp"

namespace tandem::detail {

/// The distribution of a whole raw action, whose elements are independent, for each row of a batch.
class ActionDistribution {
 public:
  ActionDistribution(RowLayout layout, Heads heads)
      : layout_(std::move(layout)), heads_(std::move(heads)) {}

  const Heads& heads() const { return heads_; }

  /// Refers to `outputs` until the next call, and copies the masks out of `observations`.
  void set(ConstMatrixView outputs, ConstMatrixView observations,
           std::span<const float> log_deviations);

  /// Returns the log-probability of what it drew.
  float sample(Index row, Random& random, std::span<float> raw) const;
  void score(ConstMatrixView raw, std::span<float> log_probs, std::span<float> entropies) const;
  /// KL(this || other).
  float kl(Index row, const ActionDistribution& other) const;

  /// The gradient of the weighted sum of the rows' log-probabilities and entropies.
  void gradient(ConstMatrixView raw, std::span<const float> log_prob_weights,
                std::span<const float> entropy_weights, MatrixView at_outputs,
                std::span<float> at_log_deviations) const;

 private:
  template <class Family>
  auto at(Family family, const Head& head, Index row) const;

  RowLayout layout_;
  Heads heads_;
  ConstMatrixView outputs_;
  std::vector<std::uint8_t> masks_;
  Index mask_size_ = 0;
  std::vector<Gaussian> spreads_;
};

}  // namespace tandem::detail
