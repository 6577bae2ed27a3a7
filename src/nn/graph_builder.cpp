#include "nn/graph_builder.hpp"

#include <algorithm>

namespace tandem::detail {
namespace {

using Start = PlannedParameter::Start;

/// An unset kernel covers the whole input.
Window::Axis axis_over(const std::string& name, Index input, std::optional<Index> kernel,
                       Index stride, const Padding& padding) {
  Window::Axis axis{.input = input, .kernel = kernel.value_or(input), .stride = stride};
  const Index both = padding.number
                         ? 2 * *padding.number
                         : std::max<Index>(0, (input - 1) / stride * stride + axis.kernel - input);
  axis.before = both / 2;
  axis.after = both - axis.before;
  if (input + both < axis.kernel)
    refuse(name, " has a kernel of ", axis.kernel, ", but its input's side is only ", input);
  axis.output = (input + both - axis.kernel) / stride + 1;
  return axis;
}

Window window_over(const std::string& name, const Shape& image, std::optional<Index> kernel,
                   Index stride, const Padding& padding) {
  Window window{.channels = image.front(),
                .across = axis_over(name, image.back(), kernel, stride, padding)};
  if (image.size() == 3) window.down = axis_over(name, image[1], kernel, stride, padding);
  return window;
}

Shape shape_after(const Window& window, const Shape& image, Index channels) {
  return image.size() == 3 ? Shape{channels, window.down.output, window.across.output}
                           : Shape{channels, window.across.output};
}

}  // namespace

GraphBuilder::Value GraphBuilder::add(Operation operation, std::vector<Value> inputs, Shape shape,
                                      Form form) {
  constexpr double most = 1U << 31U;
  double size = 1;
  for (const Index extent : shape) size *= static_cast<double>(extent);
  if (size > most)
    refuse("a layer's output has the shape ", shape, ", which is over the limit of ", most,
           " numbers; use fewer channels, or a greater stride");
  for (const Value input : inputs) ++plan_.nodes[input].readers;
  plan_.nodes.push_back({std::move(operation), std::move(inputs), std::move(shape), form});
  return plan_.nodes.size() - 1;
}

/// For a value in the shape of its first input.
GraphBuilder::Value GraphBuilder::add_alike(Operation operation, std::vector<Value> inputs) {
  const Node& first = (*this)[inputs.front()];
  return add(std::move(operation), std::move(inputs), first.shape, first.form);
}

GraphBuilder::Value GraphBuilder::flatten(Value value) {
  if ((*this)[value].form == Form::flat) return value;
  return add(op::Reshape{}, {value}, {(*this)[value].size()});
}

GraphBuilder::Value GraphBuilder::join(std::vector<Value> values) {
  Index width = 0;
  for (Value& value : values) {
    value = flatten(value);
    width += (*this)[value].size();
  }
  return values.size() == 1 ? values.front() : add(op::Join{}, std::move(values), {width});
}

op::Affine GraphBuilder::add_weights(const std::string& prefix, Shape shape, Place place) {
  const Index units = shape.front();
  const Index fan_in = element_count({shape.begin() + 1, shape.end()});
  plan_.parameters.push_back({prefix + "weight", std::move(shape), Start::weight, fan_in, place});
  plan_.parameters.push_back({prefix + "bias", {units}, Start::bias, fan_in, place});
  return {plan_.parameters.size() - 2, plan_.parameters.size() - 1};
}

op::Affine GraphBuilder::add_gains(const std::string& name, Index units) {
  plan_.parameters.push_back({name + ".weight", {units}, Start::ones});
  plan_.parameters.push_back({name + ".bias", {units}, Start::zeros});
  return {plan_.parameters.size() - 2, plan_.parameters.size() - 1};
}

GraphBuilder::Value GraphBuilder::linear_of(const std::string& prefix, Value value, Index units,
                                            Place place) {
  if ((*this)[value].form == Form::image) value = flatten(value);
  Shape shape = (*this)[value].shape;
  const op::Affine weights =
      add_weights(prefix, {units, std::exchange(shape.back(), units)}, place);
  return add(op::Linear{weights}, {value}, std::move(shape), (*this)[value].form);
}

GraphBuilder::Value GraphBuilder::linear(const std::string& name, Value value, Index units,
                                         Place place) {
  return linear_of(name + ".", value, units, place);
}

GraphBuilder::Value GraphBuilder::activate(Value value, Activation activation) {
  return activation == Activation::identity ? value : add_alike(op::Activate{activation}, {value});
}

GraphBuilder::Value GraphBuilder::layer_norm(const std::string& name, Value value) {
  return add_alike(op::LayerNorm{add_gains(name, (*this)[value].channels())}, {value});
}

GraphBuilder::Value GraphBuilder::normalize(const std::string& layer, Value value,
                                            const LayerStyle& style) {
  if (style.layer_norm) return layer_norm(layer + ".norm", value);
  if (!style.batch_norm) return value;
  const Index units = (*this)[value].channels();
  plan_.buffers.push_back({layer + ".norm.running_mean", {units}, Start::zeros});
  plan_.buffers.push_back({layer + ".norm.running_var", {units}, Start::ones});
  const std::size_t end = plan_.buffers.size();
  return add_alike(op::BatchNorm{add_gains(layer + ".norm", units), end - 2, end - 1}, {value});
}

GraphBuilder::Value GraphBuilder::convolve(const std::string& name, Value image, const Layer& layer,
                                           Place place) {
  const Shape input = (*this)[image].shape;
  const Window window =
      window_over("the layer " + name, input, layer.kernel, layer.stride, layer.padding);
  Shape weights{layer.size, input.front()};
  weights.resize(input.size() + 1, *layer.kernel);
  return add(op::Convolution{add_weights(name + ".", weights, place), window}, {image},
             shape_after(window, input, layer.size), Form::image);
}

GraphBuilder::Value GraphBuilder::pool(const std::string& name, Value image,
                                       const Pooling& pooling) {
  const Shape input = (*this)[image].shape;
  const Window window =
      window_over("the pool of the layer " + name, input, pooling.kernel,
                  pooling.stride.value_or(pooling.kernel.value_or(1)), pooling.padding);
  return add(op::Pool{pooling.type, window}, {image}, shape_after(window, input, input.front()),
             Form::image);
}

/// The pre-norm block of transformers, and of SimBa (Lee et al., 2024).
GraphBuilder::Value GraphBuilder::feed_forward(const std::string& name, const std::string& norm,
                                               Value value, Activation activation) {
  const Index width = (*this)[value].channels();
  Value branch = linear(name + ".linear1", layer_norm(name + norm, value), 4 * width);
  branch = linear(name + ".linear2", activate(branch, activation), width, Place::end_of_branch);
  return add_alike(op::Add{}, {value, branch});
}

/// The block of IMPALA (Espeholt et al., 2018).
GraphBuilder::Value GraphBuilder::convolution_block(const std::string& name, Value image,
                                                    Index kernel, const LayerStyle& style) {
  const Layer same{.size = (*this)[image].channels(), .kernel = kernel, .padding = Padding::same()};
  Value branch = image;
  for (const auto& [suffix, place] :
       {std::pair(".conv1", Place::hidden), std::pair(".conv2", Place::end_of_branch)}) {
    branch = convolve(name + suffix, activate(branch, style.activation), same, place);
    branch = normalize(name + suffix, branch, style);
  }
  return add_alike(op::Add{}, {image, branch});
}

GraphBuilder::Value GraphBuilder::layer(const std::string& name, Value value, const Layer& layer,
                                        const LayerStyle& style, bool blocks_follow) {
  if (layer.size == 0) return pool(name, value, *layer.pool);
  if (layer.module) {
    value = add(op::Module{name, *layer.module, (*this)[value].shape}, {value}, {layer.size});
  } else {
    value = layer.kernel ? convolve(name, value, layer, Place::hidden)
                         : linear(name, value, layer.size);
  }
  value = normalize(name, value, style);
  if (layer.blocks == 0) value = activate(value, style.activation);
  if (layer.pool) value = pool(name, value, *layer.pool);
  for (Index i = 0; i < layer.blocks; ++i) {
    const std::string block = text(name, ".blocks.", i);
    value = layer.kernel ? convolution_block(block, value, *layer.kernel, style)
                         : feed_forward(block, ".norm", value, style.activation);
  }
  if (layer.blocks > 0 && !layer.kernel) value = layer_norm(name + ".final_norm", value);
  if (layer.blocks > 0 && layer.kernel && !blocks_follow) value = activate(value, style.activation);
  return style.dropout > 0 ? add_alike(op::Dropout{style.dropout}, {value}) : value;
}

GraphBuilder::Value GraphBuilder::transformer_layer(const std::string& name, Value list,
                                                    Value presence, Index heads,
                                                    Activation activation) {
  const Shape shape = (*this)[list].shape;
  Value branch = linear_of(name + ".self_attn.in_proj_", layer_norm(name + ".norm1", list),
                           3 * shape.back(), Place::plain);
  branch = add(op::Attend{heads}, {branch, presence}, shape, Form::list);
  branch = linear(name + ".self_attn.out_proj", branch, shape.back(), Place::end_of_branch);
  return feed_forward(name, ".norm2", add_alike(op::Add{}, {list, branch}), activation);
}

GraphBuilder::Value GraphBuilder::recur(const std::string& name, Value value,
                                        const Recurrence& recurrence) {
  const Index units = recurrence.size;
  const Cell cell = recurrence.type;
  const Index gates = units * (cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 2);
  const auto part = [&](const char* suffix, Shape shape) {
    const Start start = shape.size() == 2 ? Start::weight : Start::bias;
    plan_.parameters.push_back({name + suffix, std::move(shape), start, units, Place::plain});
    return plan_.parameters.size() - 1;
  };
  op::Recur made{cell, {.weight = part(".weight_ih_l0", {gates, (*this)[value].size()})}, {}};
  if (cell != Cell::mingru)
    made.of_state = op::Affine{.weight = part(".weight_hh_l0", {gates, units})};
  made.of_input.bias = part(".bias_ih_l0", {gates});
  if (made.of_state) made.of_state->bias = part(".bias_hh_l0", {gates});
  plan_.state_size = cell == Cell::lstm ? 2 * units : units;
  return add(made, {value}, {units});
}

}  // namespace tandem::detail
