#pragma once

// The distributions of math/distributions.hpp, for one element of the action and many rows at once.

#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail {

/// Each array is some *lines* of `stride` floats, a float for each row of the batch. The stride is
/// a multiple of 16, and what lies past the rows has to be harmless to compute with.
struct HeadBatch {
  std::int64_t rows = 0;
  std::int64_t stride = 0;
  /// The lines of `outputs`, and of `legal`.
  std::int64_t width = 0;
  const float* outputs = nullptr;
  /// Null, or 1 or 0 for each choice.
  const float* legal = nullptr;
  /// The action, as the distribution draws it.
  const float* raw = nullptr;
  float log_deviation = 0;
  float inverse_deviation = 1;
  /// What each function below leaves for the next: 2 * `width` + `further_kept_lines` lines.
  float* kept = nullptr;
};
inline constexpr std::int64_t further_kept_lines = 4;

/// To be called in this order. `prepare` does not read `raw`. It leaves in the first lines of
/// `kept` what drawing needs: a Bernoulli's or each choice's probability, or a Beta's two shapes,
/// each less 1.
struct FamilyKernels {
  void (*prepare)(const HeadBatch& head);
  /// Adds to each row's sums. `entropies` is null if no gradient follows.
  void (*score)(const HeadBatch& head, float* log_probs, float* entropies);
  /// Writes the gradient of the weighted log-probabilities and entropies at the outputs, and
  /// returns that at the log-deviation. The entropies' weights are null if they are all 0.
  float (*gradient)(const HeadBatch& head, const float* log_prob_weights,
                    const float* entropy_weights, float* at_outputs);
};

struct DistributionKernels {
  FamilyKernels bernoulli;
  FamilyKernels categorical;
  FamilyKernels gaussian;
  FamilyKernels squashed_gaussian;
  FamilyKernels beta;
  /// Writes the transpose of `from`, with that stride.
  void (*turn)(const Block& from, float* to, std::int64_t stride);
};

/// Refuses a set that is not available.
const DistributionKernels& distribution_kernels(InstructionSet set = InstructionSet::automatic);

}  // namespace tandem::detail
