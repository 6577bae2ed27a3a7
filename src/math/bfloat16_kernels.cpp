#include "math/bfloat16_kernels.hpp"

#include "math/dispatch.hpp"
#include "platform/processor.hpp"
#include "platform/system.hpp"
#include "tandem/core/detail/text.hpp"
#include "tandem/math/precision.hpp"

namespace tandem::detail {

// Only the last has the instructions. The others emulate them.
extern const Bfloat16Kernels bfloat16_kernels_baseline;
extern const Bfloat16Kernels bfloat16_kernels_avx2;
extern const Bfloat16Kernels bfloat16_kernels_avx512;

std::int64_t room_for_pairs(const Product& product) {
  return (product.rows + product.columns) * ((product.depth + 1) / 2) + 16;
}

const Bfloat16Kernels& emulated_bfloat16_kernels(InstructionSet set) {
  return table_of<Bfloat16Kernels, bfloat16_kernels_baseline, bfloat16_kernels_avx2,
                  bfloat16_kernels_avx2>(set);
}

const Bfloat16Kernels* bfloat16_kernels(InstructionSet set) {
  const std::string asked = environment_variable("TANDEM_BFLOAT16");
  if (asked == "emulate") return &emulated_bfloat16_kernels(set);
  if (!asked.empty()) refuse("TANDEM_BFLOAT16 is '", asked, "', but can only be 'emulate'");
#ifdef TANDEM_X86_KERNELS
  if (usable(set) == InstructionSet::avx512 && processor_features().avx512_bfloat16)
    return &bfloat16_kernels_avx512;
#endif
  return nullptr;
}

std::string_view obstacle_to(Precision precision, InstructionSet set) {
  if (precision == Precision::float32 || bfloat16_kernels(set) != nullptr) return {};
  return "precision is bfloat16, but this processor or its chosen kernels lack AVX-512's bfloat16 "
         "instructions, so float32 is used";
}

}  // namespace tandem::detail
