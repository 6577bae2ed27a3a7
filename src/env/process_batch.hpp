#pragma once

#include "platform/child_process.hpp"
#include "tandem/env/process.hpp"

namespace tandem::detail {

/// `size` environments in a program that speaks the pipe protocol. Messages call it `name`.
std::unique_ptr<EnvironmentBatch> process_batch(std::unique_ptr<ChildProcess> child,
                                                std::string name, const ProcessOptions& options,
                                                Index size);

}  // namespace tandem::detail
