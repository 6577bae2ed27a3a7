#include "torch/graph.hpp"

#include <torch/nn/module.h>

#include <set>

#include "torch/transfer.hpp"

namespace tandem::detail {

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
  const auto make = [&](const PlannedParameter& planned) {
    return Entry{
        planned.name,
        upload(as_row(weights.at(planned.name).values), device_).view(planned.shape).clone()};
  };
  std::ranges::transform(plan_->parameters, std::back_inserter(parameters_), make);
  std::ranges::transform(plan_->buffers, std::back_inserter(buffers_), make);
  for (const Node& node : plan_->nodes) {
    if (const auto* linear = node.as<op::Linear>())
      parameters_[linear->parameters.weight].transposed = true;
  }
  for (const Entry& entry : parameters_)
    (entry.transposed ? entry.tensor.t_() : entry.tensor).requires_grad_();
  for (const Node& node : plan_->nodes) {
    if (const auto* planned = node.as<op::Module>()) adopt_module(node, *planned);
  }
}

void Graph::adopt_module(const Node& node, const op::Module& planned) {
  const auto* factory = std::any_cast<ModuleFactory>(&planned.recipe.factory);
  if (factory == nullptr) {
    refuse("the module '", planned.recipe.name, "' has no factory here; supply its torch_module()");
  }
  const BuiltModule built =
      (*factory)({planned.input, node.inputs.size() > 1 ? plan_->spec.actions : 0, node.size()});
  if (!built.module) refuse("the factory of the module '", planned.recipe.name, "' returned null");
  // The network takes over the parameters' storage, so a module can serve only one.
  if (built.module.use_count() > 1) {
    refuse("the factory of the module '", planned.recipe.name,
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
        .push_back({text(planned.name, ".", entry.name()), values});
  }
  modules_[planned.name] = built;
}

::torch::nn::Module* Graph::trunk_module() const {
  const auto* last = plan_->nodes.back().as<op::Module>();
  return last != nullptr ? module(*last).module.get() : nullptr;
}

}  // namespace tandem::detail
