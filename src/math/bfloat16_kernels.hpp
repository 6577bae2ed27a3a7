#pragma once

#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail {

struct Bfloat16Kernels {
  /// As `Kernels::multiply`, with A and B first rounded to the nearest bfloat16. C has at least 16
  /// columns, and `pairs` has `room_for_pairs`.
  void (*multiply)(const Product& product, float* pairs);
};

std::int64_t room_for_pairs(const Product& product);

/// The same products to within rounding on any processor, and slower than float32's.
const Bfloat16Kernels& emulated_bfloat16_kernels(InstructionSet set);
/// Null unless that set has the instructions here, or TANDEM_BFLOAT16 is "emulate".
const Bfloat16Kernels* bfloat16_kernels(InstructionSet set);

}  // namespace tandem::detail
