#pragma once

#include <cmath>

#include "dense/weights.hpp"
#include "dense/workspace.hpp"

namespace tandem::detail {

/// A normalisation's gain and bias.
struct Gains {
  Gains(const DenseWeights& all, const op::Affine& own)
      : size(all.parameters[own.weight].values().size()),
        gain(all.values(own.weight)),
        bias(all.values(own.bias)),
        gain_gradient(all.gradient(own.weight)),
        bias_gradient(all.gradient(own.bias)) {}

  Index size;
  const float* gain;
  const float* bias;
  float* gain_gradient;
  float* bias_gradient;
};

class LayerNormStep final : public DenseStep {
 public:
  LayerNormStep(Slice place, Gains gains) : place_(place), gains_(gains) {}

  void forward(Workspace& space) override {
    const MatrixView values = by_position(space.value(place_), gains_.size);
    normalized_.resize(values.rows(), gains_.size);
    inverse_deviations_.resize(values.rows(), 1);
    space.kernels.layer_norm(as_block(values), state(), gains_.bias);
  }

  void backward(Workspace& space, bool /*carries*/) override {
    space.kernels.layer_norm_backward(as_block(by_position(space.gradient(place_), gains_.size)),
                                      state(), space.learns() ? gains_.gain_gradient : nullptr,
                                      space.learns() ? gains_.bias_gradient : nullptr);
  }

 private:
  LayerNormState state() {
    return {gains_.gain, normalized_.flat().data(), inverse_deviations_.flat().data()};
  }

  Slice place_;
  Gains gains_;
  Matrix normalized_;
  Matrix inverse_deviations_;
};

class BatchNormStep final : public DenseStep {
 public:
  BatchNormStep(Slice place, const DenseWeights& all, const op::BatchNorm& own)
      : place_(place),
        gains_(all, own.parameters),
        running_mean_(all.buffers[own.mean].values().span()),
        running_variance_(all.buffers[own.variance].values().span()) {
    for (auto* column : {&inverse_deviations_, &sums_, &products_, &scales_, &shifts_})
      column->resize(gains_.size);
  }

  void forward(Workspace& space) override {
    const MatrixView values = by_position(space.value(place_), gains_.size);
    // One value a channel has no variance, so it goes by the running statistics.
    of_batch_ = space.training != nullptr && values.rows() > 1;
    if (of_batch_) {
      centre_on_batch(space, values);
    } else {
      for (Index i = 0; i < gains_.size; ++i) {
        inverse_deviations_[i] = inverse_deviation(running_variance_[i]);
        shifts_[i] = -running_mean_[i] * inverse_deviations_[i];
      }
    }
    space.layer_kernels.blend_columns(as_block(values),
                                      {inverse_deviations_.data(), shifts_.data()});
    if (space.records) normalized_.assign(values);
    space.layer_kernels.blend_columns(as_block(values), {gains_.gain, gains_.bias});
  }

  void backward(Workspace& space, bool /*carries*/) override {
    const MatrixView gradient = by_position(space.gradient(place_), gains_.size);
    sum_columns(space, gradient, normalized_);
    if (space.learns()) {
      std::ranges::copy(sums_, gains_.bias_gradient);
      std::ranges::copy(products_, gains_.gain_gradient);
    }
    const float share = of_batch_ ? -1 / static_cast<float>(gradient.rows()) : 0;
    for (Index i = 0; i < gains_.size; ++i) {
      scales_[i] = gains_.gain[i] * inverse_deviations_[i];
      shifts_[i] = share * scales_[i] * sums_[i];
      products_[i] *= share * scales_[i];
    }
    space.layer_kernels.blend_columns(
        as_block(gradient),
        {scales_.data(), shifts_.data(), normalized_.flat().data(), products_.data()});
  }

 private:
  static float inverse_deviation(double variance) {
    return static_cast<float>(1 / std::sqrt(variance + norm_epsilon));
  }

  void sum_columns(const Workspace& space, MatrixView values, MatrixView other) {
    std::ranges::fill(sums_, 0.0F);
    std::ranges::fill(products_, 0.0F);
    space.layer_kernels.column_products(as_block(values), as_block(other), sums_.data(),
                                        products_.data());
  }

  /// Subtracts the batch's means, takes its deviations, and moves the running statistics.
  void centre_on_batch(const Workspace& space, MatrixView values) {
    const auto count = static_cast<double>(values.rows());
    const auto follow = [](float& running, double now) {
      running = static_cast<float>(std::lerp(double{running}, now, op::BatchNorm::momentum));
    };
    sum_columns(space, values, values);
    for (Index i = 0; i < gains_.size; ++i) {
      scales_[i] = 1;
      shifts_[i] = static_cast<float>(-sums_[i] / count);
      follow(running_mean_[i], sums_[i] / count);
    }
    space.layer_kernels.blend_columns(as_block(values), {scales_.data(), shifts_.data()});
    sum_columns(space, values, values);
    for (Index i = 0; i < gains_.size; ++i) {
      inverse_deviations_[i] = inverse_deviation(products_[i] / count);
      shifts_[i] = 0;
      follow(running_variance_[i], products_[i] / (count - 1));
    }
  }

  Slice place_;
  Gains gains_;
  std::span<float> running_mean_;
  std::span<float> running_variance_;
  bool of_batch_ = false;
  Matrix normalized_;
  // A number for each channel.
  std::vector<float> inverse_deviations_;
  std::vector<float> sums_;
  std::vector<float> products_;
  std::vector<float> scales_;
  std::vector<float> shifts_;
};

}  // namespace tandem::detail
