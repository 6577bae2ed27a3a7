#include "tandem/math/detail/kernels.hpp"

#include "math/dispatch.hpp"

namespace tandem::detail {

extern const Kernels kernels_baseline;
extern const Kernels kernels_avx2;
extern const Kernels kernels_avx512;

const Kernels& kernels(InstructionSet set) {
  [[maybe_unused]] const InstructionSet chosen = usable(set);
#ifdef TANDEM_X86_KERNELS
  if (chosen == InstructionSet::avx512) return kernels_avx512;
  if (chosen == InstructionSet::avx2) return kernels_avx2;
#endif
  return kernels_baseline;
}

}  // namespace tandem::detail
