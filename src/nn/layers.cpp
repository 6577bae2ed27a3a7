#include "tandem/nn/layers.hpp"

namespace tandem {
namespace {

constexpr Range a_side = Range::between(1, 1024);
constexpr Range a_padding = Range::between(0, 1024);

}  // namespace

void CustomModule::fields(Fields& table) {
  const std::string before = name;
  table.add("name", name, "Its registered name.");
  if (name.empty()) table.refuse("needs a name");
  if (name != before)
    *this = std::any_cast<CustomModule>(detail::visitor_of(table).part(kind, name));
}

void Pooling::fields(Fields& table) {
  table.add("type", type, "max or average.");
  table.add("kernel", kernel, "The side of the window. Unset: the whole image.", a_side);
  table.add("stride", stride, "The window's step. Unset: the kernel.", a_side);
  table.add("padding", padding, "At each end of each axis: a number, or \"same\".", a_padding);
  if (!kernel && (stride || padding != Padding()))
    table.refuse("has a 'stride' or a 'padding', which needs a 'kernel'");
  if (2 * padding.number.value_or(0) > kernel.value_or(0))
    table.refuse("has a 'padding' of over half its 'kernel'");
}

void Layer::fields(Fields& table) {
  table.add("size", size, "Units, channels, or the width of the module's output.",
            Range::between(0, detail::a_width.high));
  table.add("kernel", kernel, "Makes it a convolution with a kernel of this side.", a_side);
  table.add("stride", stride, "A convolution's step.", a_side);
  table.add("module", module, "Your own LibTorch module.");
  detail::FieldVisitor& visitor = detail::visitor_of(table);
  if (visitor.since_version_2(padding != Padding()))
    table.add("padding", padding,
              "A convolution's zeros at each end of each axis: a number, or \"same\".", a_padding);
  if (visitor.since_version_2(pool.has_value()))
    table.add("pool", pool, "Pooling, after a convolution or as a layer of its own.");
  if (visitor.since_version_2(blocks > 0))
    table.add("blocks", blocks, "Residual blocks, in place of the layer's activation.",
              detail::a_depth);

  if (size == 0 && pool && (kernel || stride != 1 || padding != Padding()))
    table.refuse("needs a 'size' for its convolution. A pool's own settings go inside 'pool'");
  if (size == 0 && (!pool || blocks > 0)) table.refuse("needs a 'size' of at least 1");
  if (kernel && module) table.refuse("has both 'kernel' and 'module'; keep one");
  if (module && (pool || blocks > 0))
    table.refuse("has a 'module', which takes no 'pool' or 'blocks'");
  if (!kernel && stride != 1) table.refuse("has a 'stride', which needs a 'kernel'");
  if (!kernel && padding != Padding()) table.refuse("has a 'padding', which needs a 'kernel'");
  if (!kernel && size > 0 && pool)
    table.refuse("has a 'size' and a 'pool', which needs a 'kernel'");
}

void Entities::fields(Fields& table) {
  table.add("pool", pool, "max or average, over the entities that are there.");
  table.add("attention", attention, "Transformer layers, in which the entities see each other.",
            detail::a_depth);
  table.add("heads", heads, "Of the attention. Unset: 4.", a_side);
  if (heads && attention == 0) table.refuse("has 'heads', which needs 'attention'");
}

void Embedder::fields(Fields& table) {
  constexpr Range a_float = Range::between(-1e38, 1e38);
  table.add("scheme", scheme,
            "empty, shallow, medium, deep or impala. Unset: the layers given, else medium for an "
            "Image and "
            "empty for the rest.");
  table.add("layers", layers, "In place of a scheme.");
  table.add("rescale", rescale, "Divides the input. Unset: 255 for bytes, else 1.",
            Range::between(1e-30, 1e38));
  table.add("offset", offset, "Is subtracted next.", a_float);
  table.add("clip_low", clip_low, "The least value that passes on.", a_float);
  table.add("clip_high", clip_high, "The greatest value that passes on.", a_float);
  table.add("activation", activation, "Unset: the network's.");
  table.add("batch_norm", batch_norm, "Before each activation.");
  table.add("dropout", dropout, "The share of units dropped after each activation.",
            Range::below_one());
  detail::FieldVisitor& visitor = detail::visitor_of(table);
  visitor.since_version_2(scheme > Scheme::deep || activation > Activation::elu);
  if (visitor.since_version_2(dimensions.has_value()))
    table.add("dimensions", dimensions,
              "Of its convolutions and pools. Unset: 1 for a field with one axis, else 2.",
              Range::between(1, 2));
  if (visitor.since_version_2(entities.has_value()))
    table.add("entities", entities, "Takes the field as a list of entities, in any order.");
  if (scheme && !layers.empty()) table.refuse("has both 'scheme' and 'layers'; keep one");
  if (clip_low && clip_high && *clip_low > *clip_high) table.refuse("has clip_low above clip_high");
}

void Recurrence::fields(Fields& table) {
  table.add("type", type, "lstm, gru or mingru.");
  detail::visitor_of(table).since_version_2(type > Cell::gru);
  table.add("size", size, "Its units.", detail::a_width);
}

}  // namespace tandem
