#pragma once

// The border between ordinary code and the objects compiled for one instruction set each. Only
// plain data and raw pointers cross it, so no inline function is ever built with wider flags.

#include <cstdint>

#include "tandem/math/activation.hpp"
#include "tandem/math/instruction_set.hpp"

namespace tandem::detail {

/// Added to the variance in layer norm and batch norm, as in PyTorch and ONNX. Saved policies rest
/// on it.
inline constexpr double norm_epsilon = 1e-5;

/// C = A B, then either activation(C + bias), or C times the activation's derivative at `outputs`.
struct Product {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  /// A(i, k) is a[i * a_row_stride + k * a_depth_stride].
  const float* a = nullptr;
  std::int64_t a_row_stride = 0;
  std::int64_t a_depth_stride = 1;
  /// B(k, j) is b[k * b_stride + j], or b[j * b_stride + k] when transposed.
  const float* b = nullptr;
  std::int64_t b_stride = 0;
  bool b_transposed = false;
  float* c = nullptr;
  std::int64_t c_stride = 0;
  const float* bias = nullptr;
  Activation activation = Activation::identity;
  /// What the activation gave in the forward pass, with C's shape and stride.
  const float* outputs = nullptr;
  /// Room for `panel_room` floats, and for `depth * widest_panel` if B is transposed. It is aligned
  /// to 64 bytes.
  float* scratch = nullptr;
};

inline constexpr std::int64_t widest_panel = 64;
inline constexpr std::int64_t panel_room = 8192;

/// A matrix that a kernel works on in place.
struct Block {
  float* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stride = 0;
};

/// What layer norm keeps between its two passes.
struct LayerNormState {
  const float* gain = nullptr;
  float* normalized = nullptr;         // [rows, columns]
  float* inverse_deviation = nullptr;  // [rows]
};

/// Weights, their gradients and an optimizer's state, `size` floats each.
struct Slots {
  std::int64_t size = 0;
  float* weights = nullptr;
  const float* gradients = nullptr;
  float* first = nullptr;
  float* second = nullptr;
};

/// One step of the update that every stock optimizer is a case of:
///
///     g      = gradient + coupled_decay * w
///     second = second_decay * second + second_gain * g^2
///     first  = first_decay * first + first_gain * (g, or g / d if scale_first)
///     w      = keep * w - rate * (first, or first / d unless scale_first)
///
/// with d = sqrt(second) * root_scale + epsilon. A moment whose slot is null is skipped.
struct MomentStep {
  float rate = 0;
  float keep = 1;
  float coupled_decay = 0;
  float first_decay = 0;
  float first_gain = 1;
  float second_decay = 0;
  float second_gain = 0;
  float root_scale = 1;
  float epsilon = 0;
  bool scale_first = false;
};

enum class Function : std::uint8_t {
  exp,
  tanh,
  /// log(1 - tanh(x)^2), which stays finite.
  log_tanh_derivative,
};

/// Every sum is taken in an order that depends on the sizes alone, never on addresses.
struct Kernels {
  InstructionSet set;
  void (*multiply)(const Product& product);
  void (*column_sums)(const Block& block, float* sums);
  void (*activate)(const Block& block, Activation activation);
  /// Multiplies by the activation's derivative. `at` has the block's stride, and holds what the
  /// activation gave, or for SiLU and GELU what it was given.
  void (*apply_derivative)(const Block& block, const float* at, Activation activation);
  void (*layer_norm)(const Block& block, const LayerNormState& state, const float* bias);
  /// Either both parameter gradients are null or neither is.
  void (*layer_norm_backward)(const Block& gradient, const LayerNormState& state,
                              float* gain_gradient, float* bias_gradient);
  void (*moment_step)(const Slots& arrays, const MomentStep& step);
  void (*apply)(Function function, std::int64_t size, float* values);
  /// to = to_weight * to + from_weight * from
  void (*mix)(std::int64_t size, float* to, float to_weight, const float* from, float from_weight);
  double (*squared_norm)(std::int64_t size, const float* values);
  /// Runs about `count` multiply-adds of whole registers, and returns their floating-point
  /// operations. It measures the core's peak.
  double (*spin)(std::int64_t count);
};

/// Refuses a set that is not available.
const Kernels& kernels(InstructionSet set = InstructionSet::automatic);

}  // namespace tandem::detail
