#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "math/row_kernels.hpp"
#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

/// A network with fixed weights, as steps over one array of floats, the *arena*, for one row at a
/// time. Batch norm is folded into the layer before it and dropout is left out. It never changes,
/// so threads may share it. The C header is written from the same steps.
class RowProgram {
 public:
  enum class Operation : std::uint8_t {
    /// The plan's input number `from`, out of the row.
    encode,
    /// The same for one that needs no change. It starts at word `inputs`.
    copy,
    linear,
    /// In place at `to`, with `weights` as the gain. `from` is room to work in.
    layer_norm,
    /// These change the state at `to`. The gates' shares of the input and of the state lie at
    /// `from`, one after the other.
    lstm,
    gru,
  };

  struct Step {
    Operation operation = Operation::linear;
    /// Places in the arena, and their widths.
    Index from = 0;
    Index inputs = 0;
    Index to = 0;
    Index outputs = 0;
    Activation activation = Activation::identity;
    /// A linear layer's are [outputs, inputs].
    std::vector<float> weights{};
    /// Padded with zeros.
    AlignedFloats bias{};
    AlignedFloats packed{};
  };

  /// What about a plan only LibTorch can run; empty when there is nothing.
  static std::string obstacle(const Plan& plan);

  /// Refuses weights that are not the plan's.
  RowProgram(std::shared_ptr<const Plan> plan, const Weights& weights,
             InstructionSet set = InstructionSet::automatic);

  const Plan& plan() const { return *plan_; }
  const std::vector<Step>& steps() const { return steps_; }
  /// The arena starts with the recurrent state, `plan().state_size` wide.
  Index arena_size() const { return arena_size_; }

  /// Advances the state in the arena, and returns the outputs' place in it.
  std::span<const float> run(std::span<const float> row, float* arena) const;

 private:
  Index reserve(Index width);
  void add_layer(const PlannedLayer& layer, const Weights& weights, Index from, Index to);
  void add_cell(const PlannedLayer& layer, const Weights& weights, Index from);
  Step& add_linear(const ArrayData& weight, const ArrayData& bias, Index from, Index to);

  std::shared_ptr<const Plan> plan_;
  const RowKernels* kernels_;
  std::vector<Step> steps_;
  Index arena_size_ = 0;
};

}  // namespace tandem::detail
