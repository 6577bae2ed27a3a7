#include "math/row_kernels.hpp"

#include "math/dispatch.hpp"

namespace tandem::detail {

extern const RowKernels row_kernels_baseline;
extern const RowKernels row_kernels_avx2;
extern const RowKernels row_kernels_avx512;

const RowKernels& row_kernels(InstructionSet set) {
  [[maybe_unused]] const InstructionSet chosen = usable(set);
#ifdef TANDEM_X86_KERNELS
  if (chosen == InstructionSet::avx512) return row_kernels_avx512;
  if (chosen == InstructionSet::avx2) return row_kernels_avx2;
#endif
  return row_kernels_baseline;
}

}  // namespace tandem::detail
