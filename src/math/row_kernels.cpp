#include "math/row_kernels.hpp"

#include "math/dispatch.hpp"

namespace tandem::detail {

extern const RowKernels row_kernels_baseline;
extern const RowKernels row_kernels_avx2;
extern const RowKernels row_kernels_avx512;

const RowKernels& row_kernels(InstructionSet set) {
  return table_of<RowKernels, row_kernels_baseline, row_kernels_avx2, row_kernels_avx512>(set);
}

}  // namespace tandem::detail
