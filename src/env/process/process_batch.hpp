#pragma once

#include "env/process/pipe_channel.hpp"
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
  /// What it reads before that request.
  std::string preamble{};
};

/// Starts the program once, or once for each copy if its options ask for that.
std::unique_ptr<EnvironmentBatch> process_batch(const PipeProgram& program,
                                                const BatchRequest& request);
/// The same for the PettingZoo adapter, which it starts once.
std::unique_ptr<EnvironmentBatch> process_games(const PipeProgram& program,
                                                const BatchRequest& request);

/// The start request for a program that holds that many of the batch's copies, from `offset` on.
Json greeting_of(const PipeProgram& program, const BatchRequest& request, Index offset,
                 Index copies);
/// Has the program draw its copy of that index. Returns false if it cannot.
bool draw_through(PipeChannel& channel, Index index, Canvas& canvas, std::optional<double> timeout);

}  // namespace tandem::detail
