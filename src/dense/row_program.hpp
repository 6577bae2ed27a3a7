#pragma once

#include <memory>
#include <vector>

#include "math/row_kernels.hpp"
#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

inline auto cell_kernel(const RowKernels& kernels, Cell cell) {
  return cell == Cell::lstm ? kernels.lstm : cell == Cell::gru ? kernels.gru : kernels.mingru;
}

/// A layer's weights as a shipped policy applies them. Any batch norm after it is folded in, and a
/// convolution's inputs are in the order of a patch.
struct FixedWeights {
  FixedWeights(const Plan& plan, const Weights& weights, std::size_t node, const op::Affine& own);

  Index outputs;
  Index inputs;
  /// [outputs, inputs]
  std::vector<float> weight;
  std::vector<float> bias;
};

/// A network with fixed weights, as steps over one array of floats, the *arena*, for one row at a
/// time. It never changes, so threads may share it. The C header is written from the same steps.
class RowProgram {
 public:
  /// A convolution takes this many output pixels' patches at a time.
  static constexpr Index patch_rows = 8;

  struct Copy {
    Index from;
    Index to;
    Index size;
  };
  /// In the kernels' order, and padded. A normalisation has its gain and its bias here.
  struct Packed {
    Index inputs = 0;
    Index outputs = 0;
    AlignedFloats weight{};
    AlignedFloats bias{};
  };

  /// A node that has work to do, with places in the arena.
  struct Step {
    const Node* node = nullptr;
    /// Of its inputs, to be made first.
    std::vector<Copy> copies{};
    Index from = 0;
    /// Its second input, if it has one.
    Index second = 0;
    Index to = 0;
    /// Room to work in.
    Index room = 0;
    // The node's.
    Index size = 0;
    Index positions = 0;
    /// The one that follows a linear layer or a convolution, and then has no step of its own.
    Activation activation = Activation::identity;
    Packed weights{};
    Packed state_weights{};
  };

  /// Refuses weights that are not the plan's. The plan may have no module and no actions.
  RowProgram(std::shared_ptr<const Plan> plan, const Weights& weights,
             InstructionSet set = InstructionSet::automatic);

  const Plan& plan() const { return *plan_; }
  const std::vector<Step>& steps() const { return steps_; }
  /// The arena starts with the recurrent state, `plan().state_size` wide.
  Index arena_size() const { return arena_size_; }

  /// Advances the state in the arena, and returns the outputs' place in it.
  std::span<const float> run(std::span<const float> row, float* arena) const;

 private:
  friend class RowLowering;

  std::shared_ptr<const Plan> plan_;
  const RowKernels* kernels_;
  std::vector<Step> steps_;
  Index arena_size_ = 0;
};

}  // namespace tandem::detail
