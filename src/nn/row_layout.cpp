#include "tandem/nn/detail/row_layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "math/row_kernels.hpp"

namespace tandem::detail {
namespace {

void check_elements(const Field& field, std::span<const float> values, Index first) {
  for (Index i = 0; i < std::ssize(values); ++i) {
    const float value = values[i];
    const Index element = first + i;
    if (!std::isfinite(value)) {
      refuse(describe_element("observation", field, element), " is ", value,
             ", but must be finite as a float");
    }
    if (field.kind != Kind::real && (value < field.low(element) || value > field.high(element) ||
                                     value != static_cast<float>(static_cast<Index>(value)))) {
      refuse(describe_element("observation", field, element), " is ", value,
             ", but must be a whole number from ", field.low(element), " to ", field.high(element));
    }
  }
}

const RowKernels& packing_kernels() {
  static const RowKernels& chosen = row_kernels(InstructionSet::automatic);
  return chosen;
}

bool are_finite(std::span<float> values) {
  return values.size() <= 8 ? all_finite(values)
                            : packing_kernels().all_finite(values.data(), std::ssize(values));
}

bool are_finite(const Values& values) {
  std::array<float, 64> buffer{};
  for (Index done = 0; done < values.size(); done += std::ssize(buffer)) {
    const auto chunk =
        std::span(buffer).first(std::min<Index>(std::ssize(buffer), values.size() - done));
    values.copy_to(chunk, done);
    if (!are_finite(chunk)) return false;
  }
  return true;
}

/// Narrows `count` of `source`'s values to bytes. `inspect(chunk, position, are_bytes)` sees them.
template <class Inspect>
void pack_bytes(const Values& source, Index first, Index count, float* words, Inspect inspect) {
  words[RowLayout::words_for_bytes(count) - 1] = 0;
  auto* bytes = reinterpret_cast<std::uint8_t*>(words);
  std::array<float, 256> buffer{};
  for (Index done = 0; done < count; done += std::ssize(buffer)) {
    const auto chunk = std::span(buffer).first(std::min<Index>(std::ssize(buffer), count - done));
    source.copy_to(chunk, first + done);
    inspect(chunk, done, packing_kernels().narrow(chunk.data(), std::ssize(chunk), bytes + done));
  }
}

bool takes_any_byte(const Field& field) {
  return field.kind == Kind::byte && field.lows.size() == 1 && field.highs.size() == 1 &&
         field.low(0) == 0 && field.high(0) == 255;
}

bool has_channels_last(const Space& space, const Field& field) {
  return space.channels() == Channels::last && has_channels(space, field);
}

/// Moves the channels of each of a stack's frames to the front.
void pack_transposed(const Field& field, const Values& source, Index first, float* words) {
  const Index channels = field.shape.back();
  const Index pixels = field.shape.end()[-3] * field.shape.end()[-2];
  const Index size = field.size();
  words[RowLayout::words(field) - 1] = 0;
  std::array<float, 256> buffer{};
  std::array<std::uint8_t, 256> narrowed{};
  Index channel = 0;
  Index pixel = 0;
  Index frame_start = 0;
  const auto scatter = [&](const auto* from, Index count, auto* to) {
    for (Index i = 0; i < count; ++i) {
      to[frame_start + channel * pixels + pixel] = from[i];
      if (++channel < channels) continue;
      channel = 0;
      if (++pixel < pixels) continue;
      pixel = 0;
      frame_start += channels * pixels;
    }
  };
  for (Index done = 0; done < size; done += std::ssize(buffer)) {
    const Index count = std::min<Index>(std::ssize(buffer), size - done);
    const auto chunk = std::span(buffer).first(count);
    source.copy_to(chunk, first + done);
    const bool are_bytes = packing_kernels().narrow(chunk.data(), count, narrowed.data());
    if (!are_bytes || !takes_any_byte(field)) check_elements(field, chunk, done);
    if (field.kind == Kind::byte) {
      scatter(narrowed.data(), count, reinterpret_cast<std::uint8_t*>(words));
    } else {
      scatter(chunk.data(), count, words);
    }
  }
}

}  // namespace

RowLayout::RowLayout(EnvironmentSpec spec, Index history)
    : spec_(std::move(spec)), history_(history), mask_size_(spec_.mask_size()) {
  const Index values = spec_.observation.size() + spec_.mask_size();
  if (values > limits::observation_values / history) {
    refuse("a history of ", history, " observations of ", values, " values is over the limit of ",
           limits::observation_values, " values");
  }
  const std::vector<Index> starts = offsets(spec_.observation);
  for (const Field& field : spec_.observation.fields())
    parts_.push_back({starts[parts_.size()], field.size(),
                      field.kind == Kind::real && !has_channels_last(spec_.observation, field)});
  mask_offset_ = starts.back();
  frame_width_ = mask_offset_ + words_for_bytes(spec_.mask_size());
}

std::vector<Index> RowLayout::offsets(const Space& observation) {
  std::vector<Index> starts{0};
  for (const Field& field : observation.fields()) starts.push_back(starts.back() + words(field));
  return starts;
}

void RowLayout::pack(const Values& observation, const Values& mask, State state,
                     std::span<float> frame) const {
  const Space* order = other_order("the observation", spec_.observation, extents_of(observation));
  Index first = 0;
  const bool unused = state == State::terminal && !are_finite(observation);
  for (const Part& part : std::span(parts_).first(unused ? 0 : parts_.size())) {
    const std::size_t index = &part - parts_.data();
    if (order != nullptr) first = order->find(spec_.observation.fields()[index].name).second;
    // Finite reals are the usual case, and need no look at their field.
    const std::span words = frame.subspan(part.offset, part.plain ? part.size : 0);
    observation.copy_to(words, first);
    if (!part.plain || !are_finite(words)) pack_field(index, observation, first, words.data());
    first += part.size;
  }
  if (spec_.masked) {
    pack_mask(mask, state, frame.subspan(mask_offset_));
  } else if (mask.size() != 0) {
    refuse("a mask was given, but the spec has none; set its 'masked' to true");
  }
}

TANDEM_DETAIL_NEVER_INLINE void RowLayout::pack_field(std::size_t index, const Values& observation,
                                                      Index first, float* words) const {
  const Field& field = spec_.observation.fields()[index];
  if (has_channels_last(spec_.observation, field)) {
    pack_transposed(field, observation, first, words);
  } else if (field.kind == Kind::byte) {
    const bool any_byte = takes_any_byte(field);
    pack_bytes(observation, first, field.size(), words,
               [&](std::span<float> chunk, Index done, bool are_bytes) {
                 if (!are_bytes || !any_byte) check_elements(field, chunk, done);
               });
  } else {
    const std::span values(words, field.size());
    observation.copy_to(values, first);
    check_elements(field, values, 0);
  }
}

void RowLayout::pack_mask(const Values& mask, State state, std::span<float> words) const {
  if (state == State::terminal) {
    // Nothing is chosen here, so any mask will do, and a full one keeps every target finite.
    std::fill_n(reinterpret_cast<std::uint8_t*>(words.data()), words.size_bytes(), 1);
    return;
  }
  if (mask.size() != static_cast<Index>(mask_size_)) {
    refuse("the mask has ", mask.size(), " values, but the action ", describe(spec_.action),
           " needs ", mask_size_, ", one for each choice");
  }
  pack_bytes(mask, 0, mask.size(), words.data(),
             [](std::span<float> chunk, Index done, bool /*are_bytes*/) {
               for (const float value : chunk) {
                 if (value != 0 && value != 1)
                   refuse("mask[", done, "] is ", value, ", but must be 0 or 1");
                 ++done;
               }
             });
  require_choices(words.data() - mask_offset_);
}

void RowLayout::require_choices(const float* frame) const {
  if (!spec_.masked) return;
  const std::uint8_t* legal = bytes(frame + mask_offset_);
  for (const Field& field : spec_.action.fields()) {
    for (Index i = 0; field.kind == Kind::integer && i < field.size(); ++i) {
      if (std::count(legal, legal + field.choices(i), 1) == 0) {
        refuse("the mask leaves no legal choice for ", describe_element("action", field, i),
               "; allow one, or terminate the episode");
      }
      legal += field.choices(i);
    }
  }
}

}  // namespace tandem::detail
