#include "math/layer_kernels.hpp"

#include "math/dispatch.hpp"

namespace tandem::detail {

extern const LayerKernels layer_kernels_baseline;
extern const LayerKernels layer_kernels_avx2;
extern const LayerKernels layer_kernels_avx512;

const LayerKernels& layer_kernels(InstructionSet set) {
  return table_of<LayerKernels, layer_kernels_baseline, layer_kernels_avx2, layer_kernels_avx512>(
      set);
}

}  // namespace tandem::detail
