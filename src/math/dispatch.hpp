#pragma once

#include "tandem/math/instruction_set.hpp"

namespace tandem::detail {

/// The set that `wanted` stands for. Refuses one that is not available.
InstructionSet usable(InstructionSet wanted);

/// The table of that set. Only the baseline's has to exist where there are no others.
template <class Table, const Table& Baseline, const Table& Avx2, const Table& Avx512>
const Table& table_of(InstructionSet wanted) {
  [[maybe_unused]] const InstructionSet chosen = usable(wanted);
#ifdef TANDEM_X86_KERNELS
  if (chosen == InstructionSet::avx512) return Avx512;
  if (chosen == InstructionSet::avx2) return Avx2;
#endif
  return Baseline;
}

}  // namespace tandem::detail
