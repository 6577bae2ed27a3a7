#pragma once

// The kernels that a shipped policy needs, apart from those of training so that it links no others.

#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail {

inline constexpr std::int64_t row_padding = 16;

/// A linear layer and its activation, for one row. The bias and the place for the outputs are
/// padded to a multiple of `row_padding`.
struct RowLayer {
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  const float* weights = nullptr;  // From `pack`.
  const float* bias = nullptr;
  Activation activation = Activation::identity;
};

/// One step of a recurrent cell, with its gates in PyTorch's order.
struct CellStep {
  std::int64_t units = 0;
  const float* from_input = nullptr;
  const float* from_state = nullptr;
  /// The output, then an LSTM's memory.
  float* state = nullptr;
};

struct RowKernels {
  /// Rearranges weights of [outputs, inputs]. `packed` has room for the padded outputs.
  void (*pack)(const float* weights, std::int64_t outputs, std::int64_t inputs, float* packed);
  void (*linear)(const RowLayer& layer, const float* in, float* out);
  decltype(Kernels::activate) activate;
  decltype(Kernels::layer_norm) layer_norm;
  void (*lstm)(const CellStep& cell);
  void (*gru)(const CellStep& cell);
};

/// Refuses a set that is not available.
const RowKernels& row_kernels(InstructionSet set);

}  // namespace tandem::detail
