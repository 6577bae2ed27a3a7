#include "math/distribution_kernels.hpp"

#include "math/dispatch.hpp"

namespace tandem::detail {

extern const DistributionKernels distribution_kernels_baseline;
extern const DistributionKernels distribution_kernels_avx2;
extern const DistributionKernels distribution_kernels_avx512;

const DistributionKernels& distribution_kernels(InstructionSet set) {
  return table_of<DistributionKernels, distribution_kernels_baseline, distribution_kernels_avx2,
                  distribution_kernels_avx512>(set);
}

}  // namespace tandem::detail
