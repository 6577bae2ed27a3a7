#include "nn/inputs.hpp"

#include <algorithm>

#include "tandem/core/detail/row_layout.hpp"

namespace tandem::detail {
namespace {

bool is_planar(const Field& field) {
  return field.kind != Kind::integer && (field.shape.size() == 2 || field.shape.size() == 3);
}

/// A real matrix is more often a table than a picture, so it takes three axes to be an image.
bool is_image(const Field& field) {
  return is_planar(field) && (field.kind == Kind::byte || field.shape.size() == 3);
}

std::vector<Layer> scheme_layers(Scheme scheme, const Field& field) {
  const bool image = is_image(field);
  using Layers = std::vector<Layer>;
  switch (scheme) {
    case Scheme::shallow:
      return image ? Layers{Layer{32, 8, 4}} : Layers{Layer{128}};
    case Scheme::medium:
      return image ? Layers{{32, 8, 4}, {64, 4, 2}, {64, 3, 1}} : Layers{Layer{256}};
    case Scheme::deep:
      return image ? Layers{{32, 5, 2},  {32, 3, 1},  {64, 3, 2},  {64, 3, 1},
                            {128, 3, 2}, {128, 3, 1}, {256, 3, 2}, {256, 3, 1}}
                   : Layers{{128}, {128}, {128}};
    default:
      return {};
  }
}

Shape flat_shape(const Field& field, Index history) {
  Index width = field.size();
  if (field.kind == Kind::integer) {
    width = 0;
    for (Index i = 0; i < field.size(); ++i) width += field.choices(i);
  }
  return {width * history};
}

/// Frames are stacked as further channels.
Shape image_shape(const Field& field, Index history) {
  const auto sides = std::span(field.shape).last(2);
  return {field.size() / (sides[0] * sides[1]) * history, sides[0], sides[1]};
}

void require_room(const std::string& label, const Shape& input, const std::vector<Layer>& layers) {
  double side = 1;
  for (std::size_t i = layers.size(); i-- > 0;) {
    const Layer& layer = layers[i];
    if (layer.kernel)
      side = (side - 1) * static_cast<double>(layer.stride) + static_cast<double>(*layer.kernel);
  }
  if (input.size() == 3 && static_cast<double>(std::min(input[1], input[2])) < side) {
    refuse(label, " needs an image of at least ", side, "x", side, ", not ", input[1], "x",
           input[2],
           " (shapes are [channels, height, width]); use a shallower scheme, smaller kernels, or "
           "the scheme 'empty' to flatten it");
  }
}

Shape output_shape(const std::string& label, const Shape& input, const Layer& layer) {
  if (!layer.kernel) return {layer.size};
  if (input.size() != 3) {
    refuse(label, " has a convolution, which needs an image before it and gets ", input,
           "; use a layer with no 'kernel'");
  }
  const auto side = [&](Index extent) { return (extent - *layer.kernel) / layer.stride + 1; };
  return {layer.size, side(input[1]), side(input[2])};
}

}  // namespace

PlannedInput plan_input(const NetworkSpec& spec, const Field& field, Index offset) {
  const NetworkOptions& options = spec.options;
  const auto own = options.embedders.find(field.name);
  const Embedder embedder =
      own != options.embedders.end() ? own->second : options.embedder.value_or(Embedder());
  const bool convolves = field.kind == Kind::byte && is_image(field) && !options.module;
  const std::vector<Layer> layers =
      !embedder.layers.empty()
          ? embedder.layers
          : scheme_layers(embedder.scheme.value_or(convolves ? Scheme::medium : Scheme::empty),
                          field);

  const std::string label =
      field.name.empty() ? "the embedder" : text("the embedder of '", field.name, "'");
  if (layers.empty() && (embedder.activation || embedder.batch_norm || embedder.dropout > 0)) {
    refuse(label,
           " has no layers for its activation, batch_norm or dropout to follow; give it a scheme");
  }
  const bool as_image =
      is_image(field) || (is_planar(field) && !layers.empty() && layers.front().kernel);
  PlannedInput input{
      .field = field,
      .offset = offset,
      .shape = as_image ? image_shape(field, spec.history) : flat_shape(field, spec.history),
      .rescale = static_cast<float>(embedder.rescale.value_or(field.kind == Kind::byte ? 255 : 1)),
      .shift = static_cast<float>(embedder.offset),
      .low = static_cast<float>(embedder.clip_low.value_or(-infinity)),
      .high = static_cast<float>(embedder.clip_high.value_or(infinity))};
  if (field.kind == Kind::integer && input.transforms()) {
    if (own != options.embedders.end() || spec.observation.fields().size() == 1) {
      refuse(label,
             " cannot rescale, offset or clip an integer, which goes in one-hot; use a Box for a "
             "quantity");
    }
    input = {.field = field, .offset = offset, .shape = input.shape};
  }
  require_room(label, input.shape, layers);
  Shape shape = input.shape;
  for (const Layer& layer : layers) {
    input.layers.push_back(
        {.name = text("embedders.", field.name, field.name.empty() ? "" : ".", input.layers.size()),
         .input = shape,
         .output = output_shape(label, shape, layer),
         .activation = embedder.activation.value_or(options.activation.value_or(Activation::relu)),
         .module = layer.module,
         .kernel = layer.kernel.value_or(0),
         .stride = layer.stride,
         .batch_norm = embedder.batch_norm,
         .dropout = embedder.dropout});
    shape = input.layers.back().output;
  }
  return input;
}

void Plan::encode(const PlannedInput& input, ConstMatrixView rows, MatrixView out) const {
  const Field& field = input.field;
  if (field.kind == Kind::real && spec.history == 1 && !input.transforms()) {
    copy_rows(rows.column_range(input.offset, out.columns()), out);
    return;
  }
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
        for (Index j = 0, count = field.choices(i); j < count; ++j)
          *next++ = static_cast<float>(j) == choice ? 1 : 0;
      }
    }
  }
  if (!input.transforms()) return;
  for (Index row = 0; row < out.rows(); ++row) {
    for (float& value : out.row(row))
      value = std::clamp(value / input.rescale - input.shift, input.low, input.high);
  }
}

}  // namespace tandem::detail
