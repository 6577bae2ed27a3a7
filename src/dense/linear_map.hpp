#pragma once

#include "dense/weights.hpp"
#include "dense/workspace.hpp"

namespace tandem::detail {

/// The three products of a weight matrix with its bias. A convolution's maps a patch to a pixel.
class LinearMap {
 public:
  LinearMap(const DenseWeights& all, const op::Affine& own)
      : weights_(all.values(own.weight)),
        bias_(all.values(own.bias)),
        weight_gradient_(all.gradient(own.weight)),
        bias_gradient_(all.gradient(own.bias)),
        outputs_(all.parameters[own.bias].values().size()),
        inputs_(all.parameters[own.weight].values().size() / outputs_),
        thin_(storage_of(all.parameters[own.weight].shape()) == Storage::as_shaped) {}

  Index inputs() const { return inputs_; }
  Index outputs() const { return outputs_; }
  float* weight_gradient() const { return weight_gradient_; }
  float* bias_gradient() const { return bias_gradient_; }

  Product forward(ConstMatrixView from, MatrixView to,
                  Activation activation = Activation::identity) const {
    Product product = times(from, weights_, thin_ ? inputs_ : outputs_, to);
    product.b_transposed = thin_;
    product.bias = bias_;
    product.activation = activation;
    return product;
  }

  /// The gradient at as many inputs as `below` has columns, from the input `first` on.
  Product backward(ConstMatrixView above, MatrixView below, Index first = 0) const {
    Product product = times(above, weights_ + (thin_ ? first : first * outputs_),
                            thin_ ? inputs_ : outputs_, below);
    product.b_transposed = !thin_;
    return product;
  }

  /// For many small backward products: the weights as [outputs, inputs], turned only once.
  void prepare_backward(const Workspace& space) {
    if (thin_) return;
    turned_.resize(outputs_, inputs_);
    space.forward_kernels.transpose(weights_, inputs_, outputs_, turned_.flat().data());
  }
  Product prepared_backward(ConstMatrixView above, MatrixView below) const {
    return times(above, thin_ ? weights_ : turned_.flat().data(), inputs_, below);
  }

  /// The weights' gradient, laid out as they are.
  Product weight_product(ConstMatrixView input, ConstMatrixView above, float* to) const {
    const ConstMatrixView left = thin_ ? above : input;
    const ConstMatrixView right = thin_ ? input : above;
    return {.rows = left.columns(),
            .columns = right.columns(),
            .depth = left.rows(),
            .a = left.data(),
            .a_row_stride = 1,
            .a_depth_stride = left.stride(),
            .b = right.data(),
            .b_stride = right.stride(),
            .c = to,
            .c_stride = right.columns()};
  }
  /// Writes the gradients of the weights and of the bias.
  void learn(Workspace& space, ConstMatrixView input, MatrixView above) const {
    space.multiply(weight_product(input, above, weight_gradient_), as_block(above), bias_gradient_);
  }

 private:
  static Product times(ConstMatrixView a, const float* b, Index b_stride, MatrixView c) {
    return {.rows = c.rows(),
            .columns = c.columns(),
            .depth = a.columns(),
            .a = a.data(),
            .a_row_stride = a.stride(),
            .b = b,
            .b_stride = b_stride,
            .c = c.data(),
            .c_stride = c.stride()};
  }

  const float* weights_;
  const float* bias_;
  float* weight_gradient_;
  float* bias_gradient_;
  Index outputs_;
  Index inputs_;
  bool thin_;
  Matrix turned_;
};

}  // namespace tandem::detail
