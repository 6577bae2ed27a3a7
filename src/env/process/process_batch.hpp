#pragma once

#include "io/json.hpp"
#include "platform/child_process.hpp"
#include "tandem/env/detail/source.hpp"
#include "tandem/env/process.hpp"

namespace tandem::detail {

/// A program that speaks the pipe protocol.
struct PipeProgram {
  /// What messages call it.
  std::string name{};
  ProcessOptions options{};
  std::function<std::unique_ptr<ChildProcess>()> start{};
  /// Further members of the start request.
  Json greeting = Json::object();
};

/// Starts the program once, or once for each copy if its options ask for that.
std::unique_ptr<EnvironmentBatch> process_batch(const PipeProgram& program,
                                                const BatchRequest& request);

}  // namespace tandem::detail
