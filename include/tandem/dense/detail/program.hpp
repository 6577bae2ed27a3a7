#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tandem/math/detail/kernels.hpp"
#include "tandem/nn/detail/plan.hpp"
#include "tandem/nn/network.hpp"

namespace tandem::detail {

/// The memory of one pass through a program. It grows to the largest batch and stays.
struct Workspace {
  Index rows = 0;
  std::vector<Matrix> values;
  std::vector<Matrix> gradients;
  std::vector<Matrix> normalized;
  std::vector<Matrix> inverse_deviations;
  Matrix scratch;
  Matrix input_gradient;
};

/// A plan as a list of kernel calls over one flat block of weights. It holds no weights and never
/// changes, so threads may share it, each with its own workspace.
class Program {
 public:
  /// Refuses a plan that needs the torch backend.
  Program(std::shared_ptr<const Plan> plan, InstructionSet set);

  const Plan& plan() const { return *plan_; }
  /// A zeroed block for weights or gradients.
  HostArray make_block() const;
  std::vector<Parameter<HostArray>> name_parts(const HostArray& weights,
                                               const std::optional<HostArray>& gradients) const;

  ConstMatrixView forward(const float* weights, const NetworkInput& input, Workspace& space) const;
  /// After `forward` on the same workspace.
  void backward(const float* weights, ConstMatrixView output_gradient, Workspace& space,
                float* gradients) const;
  ConstMatrixView input_gradient(const float* weights, ConstMatrixView output_gradient,
                                 Workspace& space) const;

 private:
  /// Some columns of one of the workspace's matrices.
  struct Slice {
    std::size_t matrix = 0;
    Index column = 0;
    Index width = 0;

    bool operator==(const Slice&) const = default;
    bool within(const Slice& other) const {
      return matrix == other.matrix && column >= other.column &&
             column + width <= other.column + other.width;
    }
    MatrixView of(std::vector<Matrix>& matrices) const {
      return matrices[matrix].view().column_range(column, width);
    }
  };

  struct Step {
    Slice from{};
    Slice to{};
    Activation activation = Activation::identity;
    bool layer_norm = false;
    /// Offsets in the block.
    Index weight = 0;
    Index bias = 0;
    Index gain = 0;
    Index gain_bias = 0;
    /// Weights are stored [inputs, outputs] so that packets run along the outputs, except in a
    /// layer with too few outputs to fill one.
    bool thin = false;
    /// Whether an earlier step writes any of `from`.
    bool fed = false;
    /// The activation of the one step that wrote all of `from`, whose derivative this one applies.
    std::optional<Activation> fused_derivative{};
    /// Whether a later step applies this one's derivative.
    bool derivative_is_fused = false;
    /// Whether the input that `input_gradient` asks about reaches this step.
    bool differentiated = false;
  };

  Slice add_matrix(Index width);
  void add_step(const PlannedLayer& layer, Slice from, Slice to);
  void link_steps();
  /// Also writes the column sums of `summed`, if there is a place for them.
  void multiply(const Product& product, Workspace& space, const Block& summed = {},
                float* sums = nullptr) const;
  void prepare_backward(ConstMatrixView output_gradient, Workspace& space) const;
  void through_activation(std::size_t index, const float* weights, Workspace& space,
                          float* gradients) const;
  void to_inputs(const Step& step, Slice part, const float* weights, Workspace& space) const;

  std::shared_ptr<const Plan> plan_;
  const Kernels* kernels_;
  std::vector<Index> widths_;
  std::vector<Slice> encoded_;
  Slice actions_;
  Slice differentiated_;
  std::vector<Step> steps_;
  std::vector<Index> offsets_;  // Of each planned parameter.
  Index block_size_ = 0;
  Index deepest_ = 0;
};

}  // namespace tandem::detail
