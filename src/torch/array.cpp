#include "tandem/torch/array.hpp"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <vector>

#include "nn/stock_optimizers.hpp"
#include "torch/queue.hpp"
#include "torch/transfer.hpp"

namespace tandem {
namespace {

/// Whether Tandem's own kernels can work on the tensor, which saves LibTorch's cost per call.
bool on_host(const at::Tensor& tensor) {
  return tensor.is_cpu() && tensor.scalar_type() == at::kFloat && tensor.is_contiguous();
}

std::span<float> span_of(const at::Tensor& tensor) {
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

void require_size(std::int64_t given, const at::Tensor& tensor) {
  if (given != tensor.numel()) {
    detail::refuse("a tensor of ", tensor.numel(), " numbers was paired with an array of ", given);
  }
}

void descend_through_host(const AnyOptimizer& optimizer, const TorchArray& weights,
                          const TorchArray& gradients, const TorchArray& state,
                          double learning_rate, std::int64_t count) {
  const auto fetch = [](const TorchArray& array) {
    std::vector<float> values(array.size());
    array.read(values);
    return values;
  };
  std::vector<float> host_weights = fetch(weights);
  std::vector<float> host_state = fetch(state);
  optimizer.update({host_weights, fetch(gradients), host_state, learning_rate, count});
  weights.write(host_weights);
  state.write(host_state);
}

/// A stock optimizer's step along `change`. Unless `allowed` is undefined, it is one bool, and the
/// step leaves everything as it was if that is false.
void take_step(const detail::StockStep& stock, const at::Tensor& weight, at::Tensor change,
               const at::Tensor& state, const at::Tensor& allowed) {
  using detail::StockStep;
  const detail::MomentStep& step = stock.step;
  const auto moment = [&](int index) {
    return state.narrow(0, index * weight.numel(), weight.numel()).view(weight.sizes());
  };
  const auto unless_refused = [&](const at::Tensor& values) {
    return allowed.defined() ? at::where(allowed, values, at::zeros({}, values.options())) : values;
  };
  const auto decay = [&](const at::Tensor& values, float factor) -> const at::Tensor& {
    if (!allowed.defined()) return values.mul_(factor);
    return values.mul_(
        at::where(allowed, at::full({}, factor, values.options()), at::ones({}, values.options())));
  };
  if (step.coupled_decay != 0) change = change.add(weight, step.coupled_decay);
  change = unless_refused(change);
  at::Tensor divisor;
  if (stock.second != StockStep::absent) {
    const at::Tensor second = moment(stock.second);
    decay(second, step.second_decay).addcmul_(change, change, step.second_gain);
    divisor = second.sqrt().mul_(step.root_scale).add_(step.epsilon);
  }
  if (step.scale_first) change = change / divisor;
  if (stock.first != StockStep::absent) {
    const at::Tensor first = moment(stock.first);
    change = decay(first, step.first_decay).add_(change, step.first_gain);
  }
  if (divisor.defined() && !step.scale_first) change = change / divisor;
  if (step.keep != 1) decay(weight, step.keep);
  weight.add_(unless_refused(change), -step.rate);
}

}  // namespace

TorchArray::TorchArray(const at::Tensor& tensor)
    : tensor_(std::make_shared<const at::Tensor>(tensor)) {}

Index TorchArray::size() const { return tensor_->numel(); }

TorchArray TorchArray::zeros(Index count) const {
  const c10::InferenceMode ordinary(false);
  return TorchArray(at::zeros({count}, at::device(tensor_->device()).dtype(at::kFloat)));
}

void TorchArray::read(std::span<float> out) const {
  require_size(std::ssize(out), *tensor_);
  if (on_host(*tensor_)) {
    std::ranges::copy(span_of(*tensor_), out.begin());
    return;
  }
  const c10::NoGradGuard no_gradient;
  at::from_blob(out.data(), tensor_->sizes(), at::kFloat).copy_(*tensor_);
}

void TorchArray::write(std::span<const float> in) const {
  require_size(std::ssize(in), *tensor_);
  const c10::NoGradGuard no_gradient;
  // The tensor is only read, but from_blob has no overload for constant memory.
  tensor_->copy_(at::from_blob(const_cast<float*>(in.data()), tensor_->sizes(), at::kFloat));
}

void TorchArray::blend(const TorchArray& other, double weight) const {
  require_size(other.size(), *tensor_);
  const c10::NoGradGuard no_gradient;
  const at::Tensor& source = *other.tensor_;
  if (weight == 1 || !tensor_->is_floating_point()) {
    tensor_->copy_(source);
  } else if (on_host(*tensor_) && on_host(source)) {
    detail::kernels().mix(size(), span_of(*tensor_).data(), static_cast<float>(1 - weight),
                          span_of(source).data(), static_cast<float>(weight));
  } else {
    tensor_->lerp_(source.to(tensor_->device(), tensor_->scalar_type()), weight);
  }
}

void TorchArray::scale(double factor) const {
  const c10::NoGradGuard no_gradient;
  tensor_->mul_(factor);
}

void TorchArray::clamp(double limit) const {
  const c10::NoGradGuard no_gradient;
  tensor_->clamp_(-limit, limit);
}

double TorchArray::squared_norm() const {
  if (on_host(*tensor_)) return detail::kernels().squared_norm(size(), span_of(*tensor_).data());
  const c10::NoGradGuard no_gradient;
  return tensor_->square().sum().item<double>();
}

void TorchArray::descend(const AnyOptimizer& optimizer, const TorchArray& gradients,
                         const TorchArray& state, double learning_rate, std::int64_t count) const {
  if (on_host(*tensor_) && on_host(gradients.tensor()) && on_host(state.tensor())) {
    detail::update_on_host(optimizer,
                           {span_of(*tensor_), span_of(gradients.tensor()), span_of(state.tensor()),
                            learning_rate, count},
                           detail::kernels());
  } else {
    detail::descend_on_device(optimizer, *this, gradients, state, learning_rate, count);
  }
}

detail::Extents detail::Foreign<at::Tensor>::extents(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  if (tensor.is_complex() || tensor.layout() != at::kStrided)
    refuse("a tensor must be dense and hold real numbers");
  return Extents::of({tensor.sizes().data(), tensor.sizes().size()});
}

void detail::Foreign<at::Tensor>::read(const at::Tensor& tensor, Index first,
                                       std::span<float> out) {
  if (out.empty()) return;
  if (on_host(tensor)) {
    std::copy_n(span_of(tensor).begin() + first, out.size(), out.begin());
    return;
  }
  const c10::NoGradGuard no_gradient;
  TorchArray(tensor.reshape({-1}).narrow(0, first, std::ssize(out))).read(out);
}

void detail::descend_on_device(const AnyOptimizer& optimizer, const TorchArray& weights,
                               const TorchArray& gradients, const TorchArray& state,
                               double learning_rate, std::int64_t count) {
  const auto stock = stock_step(optimizer, learning_rate, count);
  if (!stock) {
    descend_through_host(optimizer, weights, gradients, state, learning_rate, count);
    return;
  }
  const c10::NoGradGuard no_gradient;
  take_step(*stock, weights.tensor(), gradients.tensor(), state.tensor(), {});
}

bool detail::DeviceSupport<TorchArray>::holds(const TorchArray& array) {
  return !array.tensor().is_cpu();
}

void detail::DeviceSupport<TorchArray>::measure(Transfers& transfers, const TorchArray& gradient,
                                                std::optional<double> most_value) {
  TorchQueue::of(transfers).measure(gradient.tensor(), most_value);
}

void detail::DeviceSupport<TorchArray>::descend(Transfers& transfers, const AnyOptimizer& optimizer,
                                                const Arrays& arrays, double learning_rate,
                                                const StepSettings& settings) {
  const GradientScope scope(Record::no);
  const at::Tensor& gradient = arrays.gradients.tensor();
  const at::Tensor squares = TorchQueue::of(transfers).squared_norms().to(gradient.device());
  if (settings.most_value) gradient.clamp_(-*settings.most_value, *settings.most_value);
  if (settings.most_norm)
    gradient.mul_((squares[1].sqrt() + 1e-6).reciprocal().mul(*settings.most_norm).clamp_max(1));
  take_step(stock_step(optimizer, learning_rate, settings.count).value(), arrays.weights.tensor(),
            gradient, arrays.state.tensor(), squares[0] < infinity);
}

}  // namespace tandem
