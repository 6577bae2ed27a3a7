#include "tandem/models/detail/heads.hpp"

#include <algorithm>
#include <cmath>

#include "models/beta_head.hpp"

namespace tandem::detail {
bool serves(Decoding decoding, const Field& field) {
  switch (decoding) {
    case Decoding::bernoulli:
      return field.kind == Kind::boolean;
    case Decoding::categorical:
      return field.kind != Kind::real;
    case Decoding::gaussian:
      return field.kind == Kind::real;
    default:
      return field.kind == Kind::real && field.bounded();
  }
}

Heads::Heads(const EnvironmentSpec& spec, std::span<const Decoding> decodings) {
  checked(spec);
  const std::vector<Field>& fields = spec.action.fields();
  if (decodings.size() != fields.size()) {
    refuse("the action has ", fields.size(), " fields, but ", decodings.size(), " distributions");
  }
  Index mask_size = 0;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Field& field = fields[index];
    const Decoding decoding = decodings[index];
    if (!serves(decoding, field)) {
      refuse("'", name_of(decoding), "' cannot describe the action ", describe(Space({field})),
             "; ", distribution_advice);
    }
    for (Index i = 0; i < field.size(); ++i) {
      Head head{.decoding = decoding,
                .first = outputs_,
                .width = decoding == Decoding::categorical ? field.choices(i) : 1,
                .mask_first = mask_size,
                .mask_width = spec.masked && field.kind == Kind::integer ? field.choices(i) : 0,

                .low = field.low(i),
                .high = field.high(i)};
      if (decoding == Decoding::beta) head.width = 2;
      outputs_ += head.width;
      mask_size += head.mask_width;
      if (decoding == Decoding::gaussian || decoding == Decoding::squashed_gaussian)
        head.deviation = deviations_++;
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
      case Decoding::bernoulli:
        raw[i] = Bernoulli(outputs[head.first]).mode();
        break;
      case Decoding::beta:
        raw[i] = BetaHead::mode(head.of(outputs));
        break;
      case Decoding::gaussian:
      case Decoding::squashed_gaussian:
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
    if (head.decoding == Decoding::categorical) {
      action[i] = raw[i] + head.low;
      continue;
    }
    double value = raw[i];
    const auto stretch = [&](double share) {
      return head.low + share * (double{head.high} - head.low);
    };
    if (head.decoding == Decoding::beta) value = stretch(value);
    if (head.decoding == Decoding::squashed_gaussian) value = stretch((std::tanh(value) + 1) / 2);
    if (head.decoding == Decoding::tanh) value = stretch((value + 1) / 2);
    action[i] = std::clamp(static_cast<float>(value), head.low, head.high);
  }
}

}  // namespace tandem::detail
