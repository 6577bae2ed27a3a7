#include "torch/graph.hpp"

#include <ATen/ATen.h>
#include <torch/nn/module.h>

#include <set>

namespace tandem::detail {
namespace {

at::Tensor activate(const at::Tensor& input, Activation activation) {
  switch (activation) {
    case Activation::relu:
      return at::relu(input);
    case Activation::tanh:
      return at::tanh(input);
    case Activation::elu:
      return at::elu(input);
    default:
      return input;
  }
}

at::Tensor as_rows(const at::Tensor& batch) { return batch.dim() == 2 ? batch : batch.flatten(1); }

}  // namespace

at::Tensor upload(ConstMatrixView rows, const at::Device& device) {
  const at::Tensor host = at::empty({rows.rows(), rows.columns()}, at::kFloat);
  copy_rows(rows, {host.data_ptr<float>(), rows.rows(), rows.columns()});
  return device.is_cpu() ? host : host.to(device);
}

std::vector<Parameter<TorchArray>> state_of(const ::torch::nn::Module& module) {
  std::vector<Parameter<TorchArray>> state;
  std::set<const void*> seen;
  for (const auto& tensors : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& item : tensors) {
      const at::Tensor& tensor = item.value();
      if (!tensor.defined() || !seen.insert(tensor.unsafeGetTensorImpl()).second) continue;
      state.emplace_back(item.key(), tensor.sizes().vec(), TorchArray(tensor), std::nullopt);
    }
  }
  return state;
}

Graph::Graph(std::shared_ptr<const Plan> plan, std::uint64_t seed, const at::Device& device)
    : plan_(std::move(plan)), device_(device) {
  const Weights weights = plan_->initial_weights(seed);
  for (const PlannedParameter& planned : plan_->parameters) {
    const at::Tensor values =
        upload(as_row(weights.at(planned.name).values), device_).view(planned.shape).clone();
    values.set_requires_grad(true);
    parameters_.push_back({planned.name, values});
    by_name_[planned.name] = values;
  }
  for (const PlannedLayer& layer : plan_->trunk) adopt_module(layer);
}

void Graph::adopt_module(const PlannedLayer& layer) {
  if (!layer.module) return;
  const auto* factory = std::any_cast<ModuleFactory>(&layer.module->factory);
  if (factory == nullptr) {
    refuse("the module '", layer.module->name, "' has no factory here; supply its torch_module()");
  }
  const BuiltModule built = (*factory)({layer.input, layer.actions, layer.outputs()});
  if (!built.module) refuse("the factory of the module '", layer.module->name, "' returned null");
  // The network takes over the parameters' storage, so a module can serve only one.
  if (built.module.use_count() > 1) {
    refuse("the factory of the module '", layer.module->name,
           "' must make a new module on each call and keep no handle to it; a target network needs "
           "its own");
  }
  built.module->to(device_);
  for (const Parameter<TorchArray>& entry : state_of(*built.module)) {
    const at::Tensor& values = entry.values().tensor();
    if (values.requires_grad() && values.scalar_type() != at::kFloat) {
      refuse("the module's parameter '", entry.name(), "' must be float32");
    }

    (values.requires_grad() ? parameters_ : buffers_)
        .push_back({text(layer.name, ".", entry.name()), values});
  }
  modules_[layer.name] = built;
}

::torch::nn::Module* Graph::trunk_module() const {
  const auto found = modules_.find(plan_->trunk.back().name);
  return found == modules_.end() ? nullptr : found->second.module.get();
}

const at::Tensor& Graph::tensor(const PlannedLayer& layer, const char* suffix) const {
  return by_name_.at(layer.name + suffix);
}

at::Tensor Graph::encode(const PlannedInput& input, ConstMatrixView rows) const {
  const Index width = element_count(input.shape);
  const at::Tensor host = at::empty({rows.rows(), width}, at::kFloat);
  plan_->encode(input, rows, {host.data_ptr<float>(), rows.rows(), width});
  return device_.is_cpu() ? host : host.to(device_);
}

at::Tensor Graph::apply_module(const PlannedLayer& layer, const at::Tensor& input,
                               const at::Tensor& actions, Mode mode) {
  const BuiltModule& built = modules_.at(layer.name);
  built.module->train(mode == Mode::training);
  at::Tensor output = built.forward(input, actions);
  if (!output.defined() || output.dim() == 0 || output.size(0) != input.size(0) ||
      output.numel() != input.size(0) * layer.outputs() || output.scalar_type() != at::kFloat) {
    refuse("a module returned ", output.defined() ? output.sizes().vec() : Shape(),
           ", but float32 values of ", Shape{input.size(0), layer.outputs()}, " are needed");
  }
  return output.reshape({input.size(0), layer.outputs()});
}

at::Tensor Graph::apply(const PlannedLayer& layer, at::Tensor input, const at::Tensor& actions,
                        Mode mode) {
  if (layer.module)
    return apply_module(layer, input, layer.actions > 0 ? actions : at::Tensor(), mode);
  input = as_rows(input);
  if (layer.actions > 0) input = at::cat({input, actions}, 1);
  at::Tensor output = at::linear(input, tensor(layer, ".weight"), tensor(layer, ".bias"));
  if (layer.layer_norm) {
    output = at::layer_norm(output, {layer.outputs()}, tensor(layer, ".norm.weight"),
                            tensor(layer, ".norm.bias"));
  }
  return activate(output, layer.activation);
}

Graph::Pass Graph::run(const NetworkInput& input, Mode mode, Gradient wanted) {
  Pass pass;
  const auto mark = [&](const at::Tensor& leaf) {
    if (wanted != Gradient::input || pass.differentiated.defined()) return leaf;
    leaf.set_requires_grad(true);
    pass.differentiated = leaf;
    return leaf.clone();  // A module may work in place on its input, which a leaf forbids.
  };
  const at::Tensor actions =
      plan_->spec.actions > 0 ? mark(upload(input.actions, device_)) : at::Tensor();

  std::vector<at::Tensor> embedded;
  for (const PlannedInput& planned : plan_->inputs) {
    at::Tensor features = mark(encode(planned, input.observations));
    for (const PlannedLayer& layer : planned.layers)
      features = apply(layer, features, actions, mode);
    embedded.push_back(plan_->inputs.size() == 1 ? features : as_rows(features));
  }
  pass.outputs = embedded.size() == 1 ? embedded.front() : at::cat(embedded, 1);
  for (const PlannedLayer& layer : plan_->trunk)
    pass.outputs = apply(layer, pass.outputs, actions, mode);
  return pass;
}

}  // namespace tandem::detail
