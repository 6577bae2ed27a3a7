#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "tandem/core/detail/containers.hpp"
#include "tandem/nn/array.hpp"
#include "tandem/nn/detail/descent_group.hpp"

// Declared here so that only the files that touch tensors pay for LibTorch's headers.
namespace at {
class Tensor;
}

namespace tandem {

/// An `Array` that is a LibTorch tensor, of any shape, number type and device.
class TorchArray {
 public:
  explicit TorchArray(const at::Tensor& tensor);

  const at::Tensor& tensor() const { return *tensor_; }

  Index size() const;
  TorchArray zeros(Index count) const;
  void read(std::span<float> out) const;
  void write(std::span<const float> in) const;
  /// An integer tensor is copied whatever the weight.
  void blend(const TorchArray& other, double weight) const;
  void scale(double factor) const;
  void clamp(double limit) const;
  double squared_norm() const;
  void descend(const AnyOptimizer& optimizer, const TorchArray& gradients, const TorchArray& state,
               double learning_rate, std::int64_t count) const;

 private:
  std::shared_ptr<const at::Tensor> tensor_;
};

namespace detail {

/// Makes a tensor of any number type, layout and device a `Values`.
template <>
struct Foreign<at::Tensor> {
  static Extents extents(const at::Tensor& tensor);
  static void read(const at::Tensor& tensor, Index first, std::span<float> out);
  static void write(const at::Tensor& tensor, std::span<const float> values) {
    TorchArray(tensor).write(values);
  }
};

template <>
struct DeviceSupport<TorchArray> {
  static constexpr bool exists = true;

  struct Arrays {
    TorchArray weights;
    TorchArray gradients;
    TorchArray state;
  };

  static bool holds(const TorchArray& array);
  /// Adds a gradient to the norm that the queue's `end_norm` ends.
  static void measure(Transfers& transfers, const TorchArray& gradient,
                      std::optional<double> most_value);
  /// After `end_norm`: clips by that norm and takes a stock optimizer's step, with no wait. Nothing
  /// moves if the norm is not finite.
  static void descend(Transfers& transfers, const AnyOptimizer& optimizer, const Arrays& arrays,
                      double learning_rate, const StepSettings& settings);
};

/// `descend` as it runs where the tensors are not in host memory.
void descend_on_device(const AnyOptimizer& optimizer, const TorchArray& weights,
                       const TorchArray& gradients, const TorchArray& state, double learning_rate,
                       std::int64_t count);

}  // namespace detail
}  // namespace tandem
