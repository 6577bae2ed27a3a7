#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/child_process.hpp"
#include "tandem/core/error.hpp"

namespace tandem::detail {

/// An environment's process has ended of itself, or by a signal.
class EnvironmentEnded : public Error {
 public:
  using Error::Error;
};

/// The framing of the pipe protocol: a request, then its reply. Any failure ends the program.
class PipeChannel {
 public:
  enum class Request : std::uint8_t { start = 1, reset, step, parameters, draw };

  /// Messages speak of the program as `name`. Its warnings go to `warn`, unless that is empty.
  PipeChannel(std::unique_ptr<ChildProcess> child, std::string name,
              std::function<void(std::string_view)> warn);
  PipeChannel(const PipeChannel&) = delete;
  PipeChannel& operator=(const PipeChannel&) = delete;
  ~PipeChannel();

  const std::string& name() const { return name_; }

  /// Does not wait, so that several programs can work at once. Any `preamble` goes first, as it is.
  void send(Request request, std::span<const std::byte> payload, std::string_view preamble = {});
  /// The reply to that request, which lives until the next.
  std::string_view await(std::optional<double> timeout);

 private:
  using Clock = ChildProcess::Clock;

  /// Unset for a warning, which the reply follows.
  std::optional<std::string_view> await_message();
  void skip_to_mark();
  /// Until `size` bytes have come.
  void receive(std::size_t size);
  [[noreturn]] void explain_silence();

  std::unique_ptr<ChildProcess> child_;  // Null after a failure.
  std::string name_;
  std::function<void(std::string_view)> warn_;

  Request request_ = Request::start;
  std::vector<std::byte> outgoing_;
  std::span<const std::byte> unsent_;
  std::optional<double> timeout_;
  Clock::time_point deadline_;

  std::vector<char> chunk_;
  std::string incoming_;
  std::size_t used_ = 0;  // Of `incoming_`, by the last reply.
};

constexpr std::array<std::string_view, 6> names_of(PipeChannel::Request /*request*/) {
  return {"", "start", "reset", "step", "change of parameters", "draw"};
}

}  // namespace tandem::detail
