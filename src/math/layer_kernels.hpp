#pragma once

// What training needs for observations and for the layers that are not linear, beside the forward
// passes of row_kernels.hpp.

#include "math/row_kernels.hpp"

namespace tandem::detail {

/// The gradients that meet at one step of a cell.
struct CellGradient {
  /// At its output, from the layer above.
  const float* above = nullptr;
  /// At its output, from the next step's gates.
  const float* through_gates = nullptr;
  /// At its whole state, straight from the next step. It is replaced by that for the step before.
  float* carried = nullptr;
};

/// clamp(x / divisor - shift, low, high)
struct Rescaling {
  float divisor = 1;
  float shift = 0;
  float low = 0;
  float high = 0;
};

/// x * scale + other * other_scale + shift, with those three given for each column.
struct ColumnBlend {
  const float* scale = nullptr;
  const float* shift = nullptr;
  /// Null, or a matrix with no gaps between its rows.
  const float* other = nullptr;
  const float* other_scale = nullptr;
};

struct LayerKernels {
  /// After the forward step: replaces the gates by the gradients at the input's share of them. A
  /// GRU does the same for the state's share. For an LSTM the two are equal.
  void (*lstm_backward)(const CellStep& cell, const CellGradient& gradient);
  decltype(lstm_backward) gru_backward;
  decltype(lstm_backward) mingru_backward;
  /// Adds each patch onto the image where `unfold` would take it from.
  void (*fold)(const Window& window, float* image, std::int64_t first, const Block& patches);
  /// Adds to `below`. Of equal maxima, the first has the gradient.
  void (*pool_backward)(const PoolStep& step, const float* above, float* below);
  /// Adds to `below`. `room` has a float for each entity.
  void (*attend_backward)(const AttentionStep& step, const float* above, float* below, float* room);
  void (*widen)(const std::uint8_t* bytes, std::int64_t count, const Rescaling& rescaling,
                float* out);
  void (*blend_columns)(const Block& block, const ColumnBlend& blend);
  /// For each column, adds its sum to `sums` and the sum of its products with `other`'s to
  /// `products`.
  void (*column_products)(const Block& block, const Block& other, float* sums, float* products);
  bool (*any_outside)(const float* values, std::int64_t count, const float* lows,
                      const float* highs);
  /// clamp((x - mean) * scale, -limit, limit), with a mean and a scale for each column.
  void (*standardize)(const Block& block, const float* means, const float* scales, float limit);
  /// Adds each value's distance from its centre to its sum, and the square of that to its square.
  void (*add_deviations)(const float* values, std::int64_t count, const double* centres,
                         double* sums, double* squares);
};

/// Refuses a set that is not available.
const LayerKernels& layer_kernels(InstructionSet set = InstructionSet::automatic);

}  // namespace tandem::detail
