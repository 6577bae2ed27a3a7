#pragma once

#include "tandem/config/registry.hpp"

namespace tandem {

/// The whole `tandem` command over the parts in `registry`; return it from `main`. The status is 0,
/// 2 for bad input, 1 for any other failure, or 128 plus the number of a signal that it caught
/// while training. It throws nothing. Where Tandem is a subproject, this needs the CMake option
/// TANDEM_COMMAND.
int run_command(int argc, const char* const* argv, const Registry& registry = {});

}  // namespace tandem
