#pragma once

// The kernels that a shipped policy needs, apart from those of training so that it links no others.
// Training uses them too. An image has its channels last.

#include "tandem/math/detail/kernels.hpp"
#include "tandem/math/detail/window.hpp"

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
  /// The input's share of each gate, which is replaced by the gate's value.
  float* gates = nullptr;
  /// The state's share. MinGRU has none.
  float* from_state = nullptr;
  /// The output, then an LSTM's memory.
  const float* state = nullptr;
};

/// One sample's pooling.
struct PoolStep {
  const Window* window = nullptr;
  bool average = false;
  const float* input = nullptr;
  /// Unless null: 1 or 0 for each pixel. A pixel with 0 is left out, and a window with none gives
  /// 0.
  const float* present = nullptr;
};

/// Attention within one list of entities.
struct AttentionStep {
  std::int64_t entities = 0;
  std::int64_t heads = 0;
  /// Of all the heads together.
  std::int64_t width = 0;
  /// [entities, 3 * width]: queries, keys and values.
  const float* input = nullptr;
  /// 1 or 0 for each entity.
  const float* present = nullptr;
  /// [entities, heads, entities]: how much each entity that is there attends to each.
  float* shares = nullptr;
};

struct RowKernels {
  /// Rearranges weights of [outputs, inputs]. `packed` has room for the padded outputs.
  void (*pack)(const float* weights, std::int64_t outputs, std::int64_t inputs, float* packed);
  void (*linear)(const RowLayer& layer, const float* in, float* out);
  decltype(Kernels::activate) activate;
  decltype(Kernels::layer_norm) layer_norm;
  /// `next` may be the state itself.
  void (*lstm)(const CellStep& cell, float* next);
  decltype(lstm) gru;
  decltype(lstm) mingru;
  void (*transpose)(const float* from, std::int64_t rows, std::int64_t columns, float* to);
  /// Copies what the window covers into a row of `patches`, for each output pixel from `first` on.
  void (*unfold)(const Window& window, const float* image, std::int64_t first,
                 const Block& patches);
  void (*pool)(const PoolStep& step, float* out);
  void (*attend)(const AttentionStep& step, float* out);
  bool (*all_finite)(const float* values, std::int64_t count);
  /// Returns whether every value was a whole number from 0 to 255.
  bool (*narrow)(const float* values, std::int64_t count, std::uint8_t* bytes);
};

/// Refuses a set that is not available.
const RowKernels& row_kernels(InstructionSet set);

}  // namespace tandem::detail
