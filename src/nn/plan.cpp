#include "tandem/nn/detail/plan.hpp"

#include <algorithm>

#include "core/system.hpp"
#include "tandem/core/detail/row_layout.hpp"

namespace tandem::detail {
namespace {

using Start = PlannedParameter::Start;

Shape encoded_shape(const Field& field, Index history) {
  Index width = field.size();
  if (field.kind == Kind::integer) {
    width = 0;
    for (Index i = 0; i < field.size(); ++i) width += field.choices(i);
  }
  return {width * history};
}

void add_parameters(const PlannedLayer& layer, bool last, std::vector<PlannedParameter>& out) {
  if (layer.module) return;
  const Index units = layer.output.front();
  out.push_back(
      {layer.name + ".weight", {units, layer.inputs()}, Start::weight, layer.inputs(), last});
  out.push_back({layer.name + ".bias", {units}, Start::bias, layer.inputs(), last});
  if (layer.layer_norm) {
    out.push_back({layer.name + ".norm.weight", {units}, Start::ones});
    out.push_back({layer.name + ".norm.bias", {units}, Start::zeros});
  }
}

std::vector<PlannedLayer> plan_trunk(const NetworkSpec& spec, Shape input) {
  const NetworkOptions& options = spec.options;
  std::vector<PlannedLayer> trunk;
  if (options.module) {
    if (options.activation || options.initializer || options.output_scale || options.layer_norm ||
        !(options.hidden.empty() || options.hidden == NetworkOptions().hidden)) {
      refuse(
          "a network's 'module' replaces its layers, so hidden, activation, initializer, "
          "output_scale and layer_norm would do nothing; leave them out");
    }
    trunk.push_back(
        {.name = "module", .input = input, .output = {spec.outputs}, .module = options.module});
  } else {
    for (const Index width : options.hidden) {
      trunk.push_back({.name = text("hidden.", trunk.size()),
                       .input = {element_count(input)},
                       .output = {width},
                       .activation = options.activation.value_or(Activation::relu),
                       .layer_norm = options.layer_norm});
      input = {width};
    }
    trunk.push_back({.name = "output", .input = {element_count(input)}, .output = {spec.outputs}});
  }
  trunk.front().actions = spec.actions;
  return trunk;
}

void require_fits(const std::vector<PlannedParameter>& parameters) {
  double count = 0;
  for (const PlannedParameter& parameter : parameters) {
    count += static_cast<double>(element_count(parameter.shape));
  }
  // Weights, gradients, two moments and a target.
  require_memory(5 * count * sizeof(float), text("a network of ", count, " weights"),
                 "use narrower layers");
}

}  // namespace

Plan::Plan(NetworkSpec wanted) : spec(std::move(wanted)) {
  Fields table;
  table.add("outputs", spec.outputs, {}, Range::at_least(1));
  table.add("options", spec.options, {});
  table.add("actions", spec.actions, {}, Range::at_least(0));
  table.add("history", spec.history, {}, Range::at_least(1));
  table.add("mask_size", spec.mask_size, {}, Range::at_least(0));
  if (spec.observation.size() == 0) refuse("a network needs an observation space, such as a Box");
  resolve(spec.options);

  Index joined = 0;
  for (const Field& field : spec.observation.fields()) {
    inputs.push_back({.field = field,
                      .offset = frame_width,
                      .shape = encoded_shape(field, spec.history),
                      .rescale = field.kind == Kind::byte ? 255.0F : 1.0F});
    frame_width += RowLayout::words(field);
    joined += inputs.back().outputs();
  }
  frame_width += RowLayout::words_for_bytes(spec.mask_size);

  trunk = plan_trunk(spec, {joined});
  for (const PlannedLayer& layer : trunk)
    add_parameters(layer, &layer == &trunk.back(), parameters);
  if (spec.options.module) needs_torch = text("the module '", spec.options.module->name, "'");
  require_fits(parameters);
}

bool Plan::plain_input() const {
  const PlannedInput& first = inputs.front();
  return inputs.size() == 1 && first.field.kind == Kind::real && first.rescale == 1 &&
         spec.mask_size == 0;
}

void Plan::encode(const PlannedInput& input, ConstMatrixView rows, MatrixView out) const {
  const Field& field = input.field;
  const Index size = field.size();
  const Index width = out.columns() / spec.history;
  for (Index frame = 0; frame < spec.history; ++frame) {
    const auto from =
        rows.column_range(frame * frame_width + input.offset, RowLayout::words(field));
    const MatrixView to = out.column_range(frame * width, width);
    if (field.kind == Kind::real || field.kind == Kind::boolean) {
      copy_rows(from, to);
      continue;
    }
    for (Index row = 0; row < rows.rows(); ++row) {
      float* next = to.row(row).data();
      if (field.kind == Kind::byte) {
        std::copy_n(RowLayout::bytes(from.row(row).data()), size, next);
        continue;
      }
      for (Index i = 0; i < size; ++i) {
        const float choice = from(row, i) - field.low(i);
        for (Index j = 0, count = field.choices(i); j < count; ++j) {
          *next++ = static_cast<float>(j) == choice ? 1 : 0;
        }
      }
    }
  }
  if (input.rescale == 1) return;
  for (Index row = 0; row < out.rows(); ++row) {
    for (float& value : out.row(row)) value /= input.rescale;
  }
}

}  // namespace tandem::detail
