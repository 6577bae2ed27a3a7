#include "platform/child_process.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

std::unique_ptr<ChildProcess> ChildProcess::start(const std::vector<std::string>& command) {
  refuse("cannot run ", command.front(),
         ": environments in another process need a POSIX system, such as WSL");
}

}  // namespace tandem::detail
