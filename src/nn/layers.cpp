#include "tandem/nn/layers.hpp"

namespace tandem {

void CustomModule::fields(Fields& table) {
  const std::string before = name;
  table.add("name", name, "Its registered name.");
  if (name.empty()) table.refuse("needs a name");
  if (name != before)
    *this = std::any_cast<CustomModule>(detail::visitor_of(table).part(kind, name));
}

void Layer::fields(Fields& table) {
  table.add("size", size, "Units, channels, or the width of the module's output.", detail::a_width);
  table.add("kernel", kernel, "Makes it a convolution with a square kernel of this side.",
            Range::between(1, 1024));
  table.add("stride", stride, "A convolution's step.", Range::between(1, 1024));
  table.add("module", module, "Your own LibTorch module.");
  if (size == 0) table.refuse("needs a 'size'");
  if (kernel && module) table.refuse("has both 'kernel' and 'module'; keep one");
  if (!kernel && stride != 1) table.refuse("has a 'stride', which needs a 'kernel'");
}

void Embedder::fields(Fields& table) {
  constexpr Range a_float = Range::between(-1e38, 1e38);
  table.add("scheme", scheme,
            "empty, shallow, medium or deep. Unset: the layers given, else medium for an Image and "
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
  if (scheme && !layers.empty()) table.refuse("has both 'scheme' and 'layers'; keep one");
  if (clip_low && clip_high && *clip_low > *clip_high) table.refuse("has clip_low above clip_high");
}

void Recurrence::fields(Fields& table) {
  table.add("type", type, "lstm or gru.");
  table.add("size", size, "Its units.", detail::a_width);
}

}  // namespace tandem
