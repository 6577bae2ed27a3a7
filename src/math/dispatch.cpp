#include "math/dispatch.hpp"

#include "platform/processor.hpp"
#include "platform/system.hpp"
#include "tandem/core/fields.hpp"

namespace tandem {

bool available(InstructionSet set) {
#ifdef TANDEM_X86_KERNELS
  if (set == InstructionSet::avx2) return detail::processor_features().avx2;
  if (set == InstructionSet::avx512) return detail::processor_features().avx512;
#endif
  return set == InstructionSet::automatic || set == InstructionSet::baseline;
}

namespace detail {
namespace {

InstructionSet choose(std::string_view wanted) {
  std::vector<std::string> names;
  for (const auto set : {InstructionSet::avx512, InstructionSet::avx2, InstructionSet::baseline}) {
    if (!available(set)) continue;
    if (wanted.empty() || wanted == name_of(set)) return set;
    names.emplace_back(name_of(set));
  }
  refuse("the '", wanted, "' kernels cannot run on this machine. Choose from: ", names);
}

}  // namespace

InstructionSet usable(InstructionSet wanted) {
  if (wanted != InstructionSet::automatic) return choose(name_of(wanted));
  static const InstructionSet automatic = choose(environment_variable("TANDEM_KERNELS"));
  return automatic;
}

}  // namespace detail
}  // namespace tandem
