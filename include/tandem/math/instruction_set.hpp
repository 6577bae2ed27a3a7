#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tandem {

/// Which compiled copy of the vector kernels runs. `automatic` is the one that the environment
/// variable TANDEM_KERNELS names, or else the widest that the processor has.
enum class InstructionSet : std::uint8_t { automatic, baseline, avx2, avx512 };
constexpr std::array<std::string_view, 4> names_of(InstructionSet /*set*/) {
  return {"automatic", "baseline", "avx2", "avx512"};
}

/// Whether this build and this processor can run that set.
bool available(InstructionSet set);

}  // namespace tandem
