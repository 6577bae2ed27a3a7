#include "core/system.hpp"
#include "tandem/core/fields.hpp"
#include "tandem/math/detail/kernels.hpp"

namespace tandem {
namespace detail {

extern const Kernels kernels_baseline;
#ifdef TANDEM_X86_KERNELS
extern const Kernels kernels_avx2;
extern const Kernels kernels_avx512;
#endif

namespace {

const Kernels* find(InstructionSet set) {
#ifdef TANDEM_X86_KERNELS
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
  if (set == InstructionSet::avx2 && avx2) return &kernels_avx2;
  if (set == InstructionSet::avx512 && avx2 && avx512) return &kernels_avx512;
#endif
  return set == InstructionSet::baseline ? &kernels_baseline : nullptr;
}

const Kernels& choose(std::string_view wanted) {
  std::vector<std::string> names;
  for (const auto set : {InstructionSet::avx512, InstructionSet::avx2, InstructionSet::baseline}) {
    const Kernels* found = find(set);
    if (found == nullptr) continue;
    if (wanted.empty() || wanted == name_of(set)) return *found;
    names.emplace_back(name_of(set));
  }
  refuse("the '", wanted, "' kernels cannot run on this machine. Choose from: ", names);
}

}  // namespace

const Kernels& kernels(InstructionSet set) {
  if (set != InstructionSet::automatic) return choose(name_of(set));
  static const Kernels& automatic = choose(environment_variable("TANDEM_KERNELS"));
  return automatic;
}

}  // namespace detail

bool available(InstructionSet set) {
  return set == InstructionSet::automatic || detail::find(set) != nullptr;
}

}  // namespace tandem
