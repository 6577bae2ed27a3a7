#pragma once

#include <memory>
#include <vector>

#include "dense/weights.hpp"
#include "dense/workspace.hpp"

namespace tandem::detail {

/// A plan as steps over a workspace of its own. Several may share one network's weights, each on
/// its own thread.
class Program {
 public:
  /// Whether the input stays as it is until the backward pass, so that it need not be copied.
  enum class Input : std::uint8_t { goes, stays };

  /// Both have to outlive it.
  Program(const Plan& plan, const DenseWeights& weights, Arithmetic arithmetic);

  /// Records nothing.
  ConstMatrixView evaluate(const NetworkInput& input);
  /// `training` is null in evaluation mode.
  ConstMatrixView forward(const NetworkInput& input, Random* training, Input lifetime);
  void backward(ConstMatrixView output_gradient);
  ConstMatrixView input_gradient(ConstMatrixView output_gradient);
  ConstMatrixView next_states() const { return space_.next_states; }

 private:
  friend class ProgramBuilder;

  struct Call {
    DenseStep* step;
    /// Whether its inputs need their gradients.
    bool carries;
  };

  ConstMatrixView run(const NetworkInput& input);
  void retrace(const std::vector<Call>& calls, ConstMatrixView output_gradient);

  Workspace space_;
  std::vector<Index> widths_;
  Slice output_;
  /// The actions, or else the only observation.
  Slice differentiated_;
  std::vector<std::unique_ptr<DenseStep>> steps_;
  // What each kind of pass calls, in the order of the forward one.
  std::vector<DenseStep*> forward_;
  std::vector<Call> to_parameters_;
  std::vector<Call> to_input_;
  Matrix input_gradient_;
};

}  // namespace tandem::detail
