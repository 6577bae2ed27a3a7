#pragma once

namespace tandem::detail {

/// The vector instructions that both the processor and the system support. Only x86-64 has any.
struct ProcessorFeatures {
  /// With FMA.
  bool avx2 = false;
  /// F and DQ, with all of the above.
  bool avx512 = false;
  /// BF16 and BW, with all of the above.
  bool avx512_bfloat16 = false;
};

const ProcessorFeatures& processor_features();

/// Tells the core that this thread is spinning.
void relax_core();

}  // namespace tandem::detail
