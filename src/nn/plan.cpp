#include "tandem/nn/detail/plan.hpp"

#include <algorithm>

#include "nn/inputs.hpp"
#include "platform/system.hpp"
#include "tandem/core/detail/row_layout.hpp"

namespace tandem::detail {
namespace {

using Start = PlannedParameter::Start;
using Place = PlannedParameter::Place;

void add_recurrent_parameters(const PlannedLayer& layer, Plan& plan) {
  const Index units = layer.outputs();
  const Index gates = (layer.cell == Cell::lstm ? 4 : 3) * units;
  const auto add = [&](const char* suffix, Shape shape, Start start) {
    plan.parameters.push_back(
        {layer.name + suffix, std::move(shape), start, units, Place::recurrent});
  };
  add(".weight_ih_l0", {gates, layer.inputs()}, Start::weight);
  add(".weight_hh_l0", {gates, units}, Start::weight);
  add(".bias_ih_l0", {gates}, Start::bias);
  add(".bias_hh_l0", {gates}, Start::bias);
  plan.state_size = layer.cell == Cell::lstm ? 2 * units : units;
}

void add_parameters(const PlannedLayer& layer, Place place, Plan& plan) {
  const Index units = layer.output.front();
  if (layer.cell) {
    add_recurrent_parameters(layer, plan);
  } else if (!layer.module) {
    const Shape shape = layer.kernel > 0
                            ? Shape{units, layer.input.front(), layer.kernel, layer.kernel}
                            : Shape{units, layer.inputs()};
    const Index fan_in = element_count({shape.begin() + 1, shape.end()});

    plan.parameters.push_back({layer.name + ".weight", shape, Start::weight, fan_in, place});
    plan.parameters.push_back({layer.name + ".bias", {units}, Start::bias, fan_in, place});
  }
  if (layer.layer_norm || layer.batch_norm) {
    plan.parameters.push_back({layer.name + ".norm.weight", {units}, Start::ones});
    plan.parameters.push_back({layer.name + ".norm.bias", {units}, Start::zeros});
  }
  if (layer.batch_norm) {
    plan.buffers.push_back({layer.name + ".norm.running_mean", {units}, Start::zeros});
    plan.buffers.push_back({layer.name + ".norm.running_var", {units}, Start::ones});
  }
}

/// What about a layer only the torch backend can run, and how to do without it.
std::pair<std::string, std::string> beyond_dense(const PlannedLayer& layer) {
  if (layer.module) return {text("the module '", layer.module->name, "'"), "hidden layers"};
  if (layer.cell) return {"a recurrent layer", "history_len"};
  if (layer.kernel > 0) return {"a convolution", "the embedder scheme 'empty'"};
  if (layer.batch_norm) return {"batch norm", "layer_norm"};
  if (layer.dropout > 0) return {"dropout", "an optimizer's weight_decay"};
  return {};
}

void add_layer(const PlannedLayer& layer, Place place, Plan& plan) {
  add_parameters(layer, place, plan);
  if (plan.needs_torch.empty())
    std::tie(plan.needs_torch, plan.dense_alternative) = beyond_dense(layer);
}

std::vector<PlannedLayer> plan_module(const NetworkSpec& spec, const Shape& input) {
  const NetworkOptions& options = spec.options;
  if (options.activation || options.initializer || options.output_scale || options.layer_norm ||
      options.recurrent || options.action_layer > 0 ||
      !(options.hidden.empty() || options.hidden == NetworkOptions().hidden)) {
    refuse(
        "a network's 'module' replaces its layers, so hidden, activation, initializer, "
        "output_scale, "
        "layer_norm, recurrent and action_layer would do nothing; leave them out");
  }
  return {{.name = "module",
           .input = input,
           .output = {spec.outputs},
           .actions = spec.actions,
           .module = options.module}};
}

std::vector<PlannedLayer> plan_trunk(const NetworkSpec& spec, Index width) {
  const NetworkOptions& options = spec.options;
  if (options.action_layer > 0 && spec.actions == 0) {
    refuse(
        "action_layer is for the critic_network of ddpg, td3 or sac, and this network takes no "
        "action");
  }
  if (options.action_layer > std::ssize(options.hidden)) {
    refuse("action_layer is ", options.action_layer, ", but there are only ", options.hidden.size(),
           " hidden layers");
  }
  if (options.layer_norm && options.hidden.empty())
    refuse("layer_norm applies to hidden layers, and there are none; leave it out");
  if (options.recurrent && spec.actions > 0)
    refuse("a critic of actions cannot be recurrent; use history_len");

  std::vector<PlannedLayer> trunk;
  const auto add = [&](std::string name, Index units) -> PlannedLayer& {
    return trunk.emplace_back(PlannedLayer{
        .name = std::move(name), .input = {std::exchange(width, units)}, .output = {units}});
  };
  for (const Index units : options.hidden) {
    PlannedLayer& layer = add(text("hidden.", trunk.size()), units);
    layer.activation = options.activation.value_or(Activation::relu);
    layer.layer_norm = options.layer_norm;
  }
  if (options.recurrent) add("recurrent", options.recurrent->size).cell = options.recurrent->type;
  add("output", spec.outputs);
  trunk[options.action_layer].actions = spec.actions;
  return trunk;
}

void require_few_layers(const NetworkSpec& spec) {
  std::size_t count = spec.options.hidden.size();
  if (spec.options.embedder)
    count += spec.options.embedder->layers.size() *
             (spec.observation.fields().size() - spec.options.embedders.size());
  for (const auto& entry : spec.options.embedders) count += entry.second.layers.size();
  if (count > limits::layers)
    refuse("the network has ", count, " layers, which is over the limit of ", limits::layers);
}

void check_spec(NetworkSpec& spec) {
  FieldVisitor table;
  table.add("outputs", spec.outputs, {}, Range::at_least(1));
  table.add("options", spec.options, {});
  table.add("actions", spec.actions, {}, Range::at_least(0));
  table.add("history", spec.history, {}, Range::between(1, 1e4));
  table.add("mask_size", spec.mask_size, {}, Range::at_least(0));
  if (spec.observation.size() == 0) refuse("a network needs an observation space, such as a Box");
  for (const auto& entry : spec.options.embedders) spec.observation.find(entry.first);
  for (const std::string& name : spec.unseen) spec.observation.find(name);
  if (spec.options.embedder && spec.options.embedders.size() == spec.observation.fields().size()) {
    refuse("every field has an entry in 'embedders', so 'embedder' would do nothing; leave it out");
  }
}

}  // namespace

Plan::Plan(NetworkSpec wanted) : spec(std::move(wanted)) {
  check_spec(spec);
  require_few_layers(spec);
  resolve(spec.options);

  Index joined = 0;
  const std::vector<Index> offsets = RowLayout::offsets(spec.observation);
  for (std::size_t i = 0; i < spec.observation.fields().size(); ++i) {
    const Field& field = spec.observation.fields()[i];
    if (std::ranges::find(spec.unseen, field.name) == spec.unseen.end())
      joined += inputs.emplace_back(plan_input(spec, field, offsets[i])).outputs();
  }
  frame_width = offsets.back() + RowLayout::words_for_bytes(spec.mask_size);
  if (inputs.empty())
    refuse("every field of the observation is critic_only; leave the policy at least one");

  const bool lone_field = inputs.size() == 1 && inputs.front().layers.empty();
  trunk = spec.options.module ? plan_module(spec, lone_field ? inputs.front().shape : Shape{joined})
                              : plan_trunk(spec, joined);
  for (const PlannedInput& input : inputs) {
    for (const PlannedLayer& layer : input.layers) add_layer(layer, Place::hidden, *this);
  }
  for (const PlannedLayer& layer : trunk)
    add_layer(layer, &layer == &trunk.back() ? Place::last : Place::hidden, *this);
  require_memory(sizeof(float) * weight_count(), text("a network of ", weight_count(), " weights"),
                 "use narrower layers");
}

double Plan::weight_count() const {
  double total = 0;
  for (const PlannedParameter& parameter : parameters) {
    double count = 1;
    for (const Index extent : parameter.shape) count *= static_cast<double>(extent);
    total += count;
  }
  return total;
}

double Plan::activation_count() const {
  double total = 0;
  const auto add = [&](const std::vector<PlannedLayer>& layers) {
    for (const PlannedLayer& layer : layers) total += static_cast<double>(layer.inputs());
  };
  for (const PlannedInput& input : inputs) add(input.layers);
  add(trunk);
  return total + static_cast<double>(spec.outputs);
}

bool Plan::plain_input() const {
  const PlannedInput& first = inputs.front();
  return spec.observation.fields().size() == 1 && first.field.kind == Kind::real &&
         !first.transforms() && spec.mask_size == 0;
}

}  // namespace tandem::detail
