#include <algorithm>

#include "tandem/nn/detail/plan.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {

void Plan::encode(const PlannedInput& input, ConstMatrixView rows, MatrixView out) const {
  const Field& field = input.field;
  if (input.verbatim) {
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

std::uint8_t* Plan::copy_bytes(const PlannedInput& input, std::span<const float> row,
                               std::uint8_t* out) const {
  for (Index frame = 0; frame < spec.history; ++frame)
    out = std::copy_n(RowLayout::bytes(&row[frame * frame_width + input.offset]),
                      input.field.size(), out);
  return out;
}

void Plan::find_entities(const PlannedInput& input, ConstMatrixView rows, MatrixView out) const {
  const Index features = input.field.shape.back();
  const auto any = [&](const auto* first) {
    return std::any_of(first, first + features, [](auto value) { return value != 0; });
  };
  for (Index row = 0; row < rows.rows(); ++row) {
    float* next = out.row(row).data();
    for (Index frame = 0; frame < spec.history; ++frame) {
      const float* const words = &rows(row, frame * frame_width + input.offset);
      for (Index at = 0; at < input.field.size(); at += features) {
        const bool there =
            input.field.kind == Kind::byte ? any(RowLayout::bytes(words) + at) : any(words + at);
        *next++ = there ? 1 : 0;
      }
    }
  }
}

}  // namespace tandem::detail
