#include "tandem/math/detail/kernels.hpp"

#include "math/dispatch.hpp"

namespace tandem::detail {

extern const Kernels kernels_baseline;
extern const Kernels kernels_avx2;
extern const Kernels kernels_avx512;

const Kernels& kernels(InstructionSet set) {
  return table_of<Kernels, kernels_baseline, kernels_avx2, kernels_avx512>(set);
}

}  // namespace tandem::detail
