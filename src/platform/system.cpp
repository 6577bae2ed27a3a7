#include "platform/system.hpp"

#include <cmath>
#include <cstdlib>

#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void require_threads([[maybe_unused]] std::string_view what) {
#if defined(__EMSCRIPTEN__) && !defined(__EMSCRIPTEN_PTHREADS__)
  refuse(what, " needs threads, which this WebAssembly build lacks");
#endif
}

void require_memory(double bytes, std::string_view what, std::string_view advice) {
  // Finding out takes a few system calls, and no machine is that small.
  if (bytes < 0x1p24) return;
  const double present = usable_memory();
  if (present <= 0 || bytes <= present) return;
  const auto whole = [](double count) {
    return count < 0x1p63 ? text(std::llround(count)) : text(count);
  };
  refuse(what, " needs ", whole(bytes), " bytes, but this machine allows ", whole(present), "; ",
         advice);
}

}  // namespace tandem::detail
