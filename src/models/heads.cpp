#include "tandem/models/detail/heads.hpp"

#include <algorithm>
#include <cmath>

#include "tandem/math/distributions.hpp"

namespace tandem::detail {
namespace {

bool serves(Decoding decoding, const Field& field) {
  switch (decoding) {
    case Decoding::categorical:
      return field.kind != Kind::real;
    case Decoding::gaussian:
      return field.kind == Kind::real;
    default:
      return field.kind == Kind::real && field.bounded();
  }
}

}  // namespace

Heads::Heads(const EnvironmentSpec& spec, std::span<const Decoding> decodings) {
  const std::vector<Field>& fields = checked(spec).action.fields();
  if (decodings.size() != fields.size()) {
    refuse("the action has ", fields.size(), " fields, but ", decodings.size(), " distributions");
  }
  Index mask_size = 0;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Field& field = fields[index];
    const Decoding decoding = decodings[index];
    if (!serves(decoding, field)) {
      refuse("'", name_of(decoding), "' cannot describe the action ", describe(Space({field})));
    }
    for (Index i = 0; i < field.size(); ++i) {
      const Head head{
          .decoding = decoding,
          .first = outputs_,
          .width = decoding == Decoding::categorical ? field.choices(i) : 1,
          .mask_first = mask_size,
          .mask_width = spec.masked && field.kind == Kind::integer ? field.choices(i) : 0,
          .deviation = deviations_,
          .low = field.low(i),
          .high = field.high(i)};
      outputs_ += head.width;
      mask_size += head.mask_width;
      if (decoding == Decoding::gaussian) ++deviations_;
      heads_.push_back(head);
    }
  }
}

void Heads::mode(std::span<const float> outputs, Mask mask, std::span<float> raw) const {
  for (Index i = 0; i < size(); ++i) {
    const Head& head = heads_[i];
    switch (head.decoding) {
      case Decoding::categorical:
        raw[i] = static_cast<float>(masked_argmax(head.of(outputs), head.legal(mask)));
        break;
      case Decoding::gaussian:
        raw[i] = outputs[head.first];
        break;
      case Decoding::tanh:
        raw[i] = std::tanh(outputs[head.first]);
        break;
    }
  }
}

void Heads::to_environment(std::span<const float> raw, std::span<float> action) const {
  for (Index i = 0; i < size(); ++i) {
    const Head& head = heads_[i];
    double value = raw[i];
    if (head.decoding == Decoding::categorical) value += head.low;
    if (head.decoding == Decoding::tanh)
      value = head.low + (value + 1) / 2 * (double{head.high} - head.low);
    action[i] = std::clamp(static_cast<float>(value), head.low, head.high);
  }
}

}  // namespace tandem::detail
