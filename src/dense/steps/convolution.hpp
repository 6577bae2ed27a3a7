#pragma once

#include <cstdint>
#include <vector>

#include "dense/linear_map.hpp"

namespace tandem::detail {

/// A convolution as products: the patches under a block of output pixels are copied into a matrix
/// that stays in cache, and that is multiplied by the weights.
class ConvolutionStep final : public DenseStep {
 public:
  /// With `bytes`, it takes that field of the plan's straight from the batch, and keeps it as
  /// bytes. `from` is then unused.
  ConvolutionStep(LinearMap map, const Window& window, Slice from, Slice to, Activation activation,
                  const Plan& plan, const PlannedInput* bytes);

  void forward(Workspace& space) override;
  void backward(Workspace& space, bool carries) override;

 private:
  /// What one thread works in.
  struct Room {
    Matrix patches;
    /// One sample of bytes as floats: with its channels first, and then last.
    Matrix image;
    Index image_of = -1;
    Matrix gradients;
  };

  Index pixels() const { return window_.down.output * window_.across.output; }
  Index group_count(Index samples) const;
  template <class Body>
  void each_block(Workspace& space, const Body& body);
  template <class Body>
  void each_sample(Index first, MatrixView patches, const Body& body) const;
  void keep_bytes(ConstMatrixView rows);
  const float* image(Workspace& space, Room& room, Index sample) const;
  void unfold(Workspace& space, Room& room, Index first, MatrixView patches) const;
  void learn(Workspace& space, Index part, ConstMatrixView patches, MatrixView above,
             std::span<float> sums);

  LinearMap map_;
  Window window_;
  Slice from_;
  Slice to_;
  Activation activation_;
  const Plan& plan_;
  const PlannedInput* input_;
  std::vector<std::uint8_t> bytes_;
  std::vector<Room> rooms_;
  /// Each group's share of the weights' gradient, and then of the bias's.
  Matrix sums_;
};

}  // namespace tandem::detail
