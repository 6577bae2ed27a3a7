#pragma once

// Another program, on pipes.

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/error.hpp"

namespace tandem::detail {

#ifdef _WIN32
inline constexpr const char* usual_python = "python";
#else
inline constexpr const char* usual_python = "python3";
#endif

/// The system did not find the program, or would not run it.
class StartError : public InputError {
 public:
  using InputError::InputError;
};

/// A program whose standard input and output are ours. It and whatever it starts end when this is
/// destroyed, and on Linux and Windows also when this process is killed.
class ChildProcess {
 public:
  using Clock = std::chrono::steady_clock;

  /// Looks the first word up on the PATH, with no shell. Windows first looks beside this program
  /// and in the working folder. Refuses a program that cannot be started.
  static std::unique_ptr<ChildProcess> start(const std::vector<std::string>& command);

  ChildProcess() = default;
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  virtual ~ChildProcess() = default;

  /// Sends as much of `unsent` as it can without waiting, and shortens it.
  virtual void offer(std::span<const std::byte>& /*unsent*/) {}
  /// Sends some of `unsent`, which it shortens, until there is output. `room` has the same size in
  /// every call. Returns how much of it the output filled, or 0 if the output has ended or the
  /// deadline has passed.
  virtual std::size_t converse(std::span<const std::byte>& unsent, std::span<char> room,
                               Clock::time_point deadline) = 0;
  /// Closes its input, gives it that long to exit, and kills what is left. Says how it exited, such
  /// as "exited with status 3", unless it had to be killed.
  virtual std::optional<std::string> end(Clock::duration grace) = 0;
  /// Sends output that was not meant for us to where the program's errors go.
  virtual void pass_on(std::string_view printed) {
    if (!printed.empty()) static_cast<void>(std::fwrite(printed.data(), 1, printed.size(), stderr));
  }
};

}  // namespace tandem::detail
