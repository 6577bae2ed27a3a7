#include "torch/graph.hpp"

#include <ATen/ATen.h>
#include <torch/nn/module.h>

#include <set>

#include "tandem/core/detail/row_layout.hpp"
#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail {
namespace {

at::Tensor activate_in_place(at::Tensor values, Activation activation) {
  if (activation == Activation::relu) at::relu_(values);
  if (activation == Activation::tanh) at::tanh_(values);
  if (activation == Activation::elu) at::elu_(values);
  return values;
}

at::Tensor as_rows(const at::Tensor& batch) { return batch.dim() == 2 ? batch : batch.flatten(1); }

/// Host memory to fill and `send`. For a GPU it is pinned, or the copy would wait for all the work
/// that is queued there. LibTorch keeps it from reuse until the copy is done.
at::Tensor staging(at::IntArrayRef shape, at::ScalarType type, const at::Device& device) {
  return device.is_cuda() ? at::empty(shape, at::dtype(type).pinned_memory(true))
                          : at::empty(shape, type);
}

at::Tensor send(const at::Tensor& staged, const at::Device& device) {
  return device.is_cpu() ? staged : staged.to(device, staged.scalar_type(), /*non_blocking=*/true);
}

/// cuDNN warns on every call unless a cell's weights are, in this order, a storage of their own.
std::vector<at::Tensor> in_one_storage(std::vector<at::Tensor> weights) {
  std::vector<at::Tensor> flat(weights.size());
  std::ranges::transform(weights, flat.begin(),
                         [](const at::Tensor& part) { return part.reshape({-1}); });
  const at::Tensor whole = at::cat(flat);
  Index offset = 0;
  for (at::Tensor& part : weights)
    part = whole.narrow(0, std::exchange(offset, offset + part.numel()), part.numel())
               .view(part.sizes());
  return weights;
}

}  // namespace

at::Tensor upload(ConstMatrixView rows, const at::Device& device) {
  const at::Tensor host = staging({rows.rows(), rows.columns()}, at::kFloat, device);
  copy_rows(rows, {host.data_ptr<float>(), rows.rows(), rows.columns()});
  return send(host, device);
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
  const auto make = [&](const PlannedParameter& planned) {
    return by_name_[planned.name] =
               upload(as_row(weights.at(planned.name).values), device_).view(planned.shape).clone();
  };
  for (const PlannedParameter& planned : plan_->parameters) {
    const bool linear = planned.shape.size() == 2 && planned.name.ends_with(".weight");
    const at::Tensor made = make(planned);
    parameters_.push_back({planned.name, (linear ? made.t_() : made).requires_grad_(), linear});
  }
  for (const PlannedParameter& planned : plan_->buffers)
    buffers_.push_back({planned.name, make(planned)});
  for (const PlannedInput& input : plan_->inputs) {
    for (const PlannedLayer& layer : input.layers) {
      adopt_module(layer);
      is_random_ = is_random_ || layer.dropout > 0;
    }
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
  is_random_ = true;
}

::torch::nn::Module* Graph::trunk_module() const {
  const auto found = modules_.find(plan_->trunk.back().name);
  return found == modules_.end() ? nullptr : found->second.module.get();
}

const at::Tensor& Graph::tensor(const PlannedLayer& layer, const char* suffix) const {
  return by_name_.at(layer.name + suffix);
}

/// Bytes cross to the device as they are, at a quarter of the size of floats.
at::Tensor Graph::encode_bytes(const PlannedInput& input, ConstMatrixView rows) const {
  const Index size = input.field.size();
  const at::Tensor host = staging({rows.rows(), element_count(input.shape)}, at::kByte, device_);
  std::uint8_t* next = host.data_ptr<std::uint8_t>();
  for (Index row = 0; row < rows.rows(); ++row) {
    for (Index frame = 0; frame < plan_->spec.history; ++frame) {
      next = std::copy_n(RowLayout::bytes(&rows(row, frame * plan_->frame_width + input.offset)),
                         size, next);
    }
  }
  at::Tensor values = send(host, device_).to(at::kFloat).div_(input.rescale);
  if (input.shift != 0) values.sub_(input.shift);
  if (input.clips()) values.clamp_(input.low, input.high);
  return values;
}

at::Tensor Graph::encode(const PlannedInput& input, ConstMatrixView rows) const {
  at::Tensor values;
  if (input.field.kind == Kind::byte) {
    values = encode_bytes(input, rows);
  } else {
    const Index width = element_count(input.shape);
    values = staging({rows.rows(), width}, at::kFloat, device_);
    plan_->encode(input, rows, {values.data_ptr<float>(), rows.rows(), width});
    values = send(values, device_);
  }
  return input.shape.size() == 1 ? values : values.unflatten(1, input.shape);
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

at::Tensor Graph::normalize(const PlannedLayer& layer, const at::Tensor& input, Mode mode) const {
  if (!layer.layer_norm && !layer.batch_norm) return input;
  const at::Tensor& gain = tensor(layer, ".norm.weight");
  const at::Tensor& bias = tensor(layer, ".norm.bias");
  if (layer.layer_norm) return at::layer_norm(input, {layer.outputs()}, gain, bias, norm_epsilon);
  // One value a channel has no variance, so it goes by the running statistics.
  const bool learns = mode == Mode::training && input.numel() > input.size(1);
  return at::batch_norm(input, gain, bias, tensor(layer, ".norm.running_mean"),
                        tensor(layer, ".norm.running_var"), learns, /*momentum=*/0.1, norm_epsilon,
                        /*cudnn_enabled=*/true);
}

at::Tensor Graph::apply(const PlannedLayer& layer, at::Tensor values, const at::Tensor& actions,
                        Mode mode) {
  if (layer.module) {
    values = apply_module(layer, values, layer.actions > 0 ? actions : at::Tensor(), mode);
    // The module may need what it returned for its backward pass.
    if (layer.activation != Activation::identity) values = values.clone();
  } else if (layer.kernel > 0) {
    values = at::conv2d(values, tensor(layer, ".weight"), tensor(layer, ".bias"),
                        {layer.stride, layer.stride});
  } else {
    values = layer.actions > 0 ? at::cat({as_rows(values), actions}, 1) : as_rows(values);
    values = at::addmm(tensor(layer, ".bias"), values, tensor(layer, ".weight"));
  }
  values = activate_in_place(normalize(layer, values, mode), layer.activation);
  return layer.dropout > 0 ? at::dropout(values, layer.dropout, mode == Mode::training) : values;
}

/// Pads the sequences to one length. The padding comes after each, so it changes no real output.
void Graph::recur(const PlannedLayer& layer, const NetworkInput& input, Pass& pass) const {
  const Index count = input.states.rows();
  const Index longest = input.lengths.empty() ? 1 : std::ranges::max(input.lengths);
  std::vector<Index> row_of_place(longest * count);
  std::vector<Index> place_of_row;
  for (Index sequence = 0; longest > 1 && sequence < count; ++sequence) {
    for (Index t = 0; t < input.lengths[sequence]; ++t) {
      row_of_place[t * count + sequence] = std::ssize(place_of_row);
      place_of_row.push_back(t * count + sequence);
    }
  }
  const auto pick = [&](const at::Tensor& rows, const std::vector<Index>& which) {
    if (longest == 1) return rows;
    const at::Tensor indices = staging({std::ssize(which)}, at::kLong, device_);
    std::ranges::copy(which, indices.data_ptr<Index>());
    return rows.index_select(0, send(indices, device_));
  };

  const Index units = layer.outputs();
  const at::Tensor steps = pick(as_rows(pass.outputs), row_of_place).reshape({longest, count, -1});
  const auto state = [&](Index part) {
    return upload(input.states.column_range(part * units, units), device_).unsqueeze(0);
  };
  std::vector weights{tensor(layer, ".weight_ih_l0"), tensor(layer, ".weight_hh_l0"),
                      tensor(layer, ".bias_ih_l0"), tensor(layer, ".bias_hh_l0")};
  if (!device_.is_cpu()) weights = in_one_storage(std::move(weights));
  const bool recorded = c10::GradMode::is_enabled();  // cuDNN goes backward only after "training".
  at::Tensor outputs;
  if (layer.cell == Cell::lstm) {
    const auto result =
        at::lstm(steps, {state(0), state(1)}, weights, /*has_biases=*/true, /*num_layers=*/1,
                 /*dropout=*/0, recorded, /*bidirectional=*/false, /*batch_first=*/false);
    outputs = std::get<0>(result);
    if (longest == 1)
      pass.next_states = at::cat({std::get<1>(result)[0], std::get<2>(result)[0]}, 1);
  } else {
    outputs = std::get<0>(at::gru(steps, state(0), weights, /*has_biases=*/true, /*num_layers=*/1,
                                  /*dropout=*/0, recorded, /*bidirectional=*/false,
                                  /*batch_first=*/false));
    if (longest == 1) pass.next_states = outputs[0];
  }
  pass.outputs = pick(outputs.reshape({longest * count, units}), place_of_row);
}

Graph::Pass Graph::run(const NetworkInput& input, Mode mode, Gradient wanted) {
  Pass pass;
  const auto mark = [&](const at::Tensor& leaf) {
    if (wanted != Gradient::input || pass.differentiated.defined()) return leaf;
    leaf.set_requires_grad(true);
    pass.differentiated = leaf;
    // A module may work in place on its input, which a leaf forbids.
    return has_modules() ? leaf.clone() : leaf;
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
  for (const PlannedLayer& layer : plan_->trunk) {
    if (layer.cell) {
      recur(layer, input, pass);
    } else {
      pass.outputs = apply(layer, pass.outputs, actions, mode);
    }
  }
  return pass;
}

}  // namespace tandem::detail
