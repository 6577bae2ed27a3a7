#include "env/process/pipe_channel.hpp"

#include <algorithm>
#include <cstring>

#include "io/files.hpp"
#include "tandem/core/fields.hpp"

namespace tandem::detail {
namespace {

constexpr std::string_view reply_mark("\0TDM", 4);
/// How long a program has to exit by itself.
constexpr std::chrono::seconds exit_grace(2);

// A reply's status.
constexpr std::uint32_t failure = 1;
constexpr std::uint32_t warning = 2;

/// It starts a request, and follows the first mark of a reply.
struct MessageHead {
  std::uint32_t kind;
  std::uint32_t size;
};

}  // namespace

PipeChannel::PipeChannel(std::unique_ptr<ChildProcess> child, std::string name,
                         std::function<void(std::string_view)> warn)
    : child_(std::move(child)), name_(std::move(name)), warn_(std::move(warn)), chunk_(1U << 16U) {}

PipeChannel::~PipeChannel() {
  if (child_) child_->end(exit_grace);
}

void PipeChannel::send(Request request, std::span<const std::byte> payload,
                       std::string_view preamble) {
  if (!child_) throw Error(text(name_, " has ended after an earlier error"));
  if (payload.size() > limits::message_bytes)
    refuse("a request of ", payload.size(), " bytes is over the limit of ", limits::message_bytes);

  const MessageHead head{static_cast<std::uint32_t>(request),
                         static_cast<std::uint32_t>(payload.size())};
  outgoing_.clear();
  for (const std::span<const std::byte> part :
       {bytes_of(preamble), std::as_bytes(std::span<const MessageHead>(&head, 1)), payload})
    outgoing_.insert(outgoing_.end(), part.begin(), part.end());
  unsent_ = outgoing_;
  request_ = request;
  child_->offer(unsent_);
}

std::string_view PipeChannel::await(std::optional<double> timeout) {
  timeout_ = timeout;
  deadline_ = Clock::time_point::max();
  if (timeout)
    deadline_ =
        Clock::now() + std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(*timeout));

  try {
    while (true) {
      incoming_.erase(0, std::exchange(used_, 0));
      if (const std::optional<std::string_view> reply = await_message()) return *reply;
    }
  } catch (...) {
    child_.reset();
    throw;
  }
}

std::optional<std::string_view> PipeChannel::await_message() {
  constexpr std::size_t start = reply_mark.size() + sizeof(MessageHead);
  const auto broken = [&] {
    throw Error(text(name_, " sent a broken reply to a ", name_of(request_),
                     ": its length is wrong, or something was printed in the middle of it"));
  };
  skip_to_mark();
  receive(start);
  MessageHead head{};
  std::memcpy(&head, &incoming_[reply_mark.size()], sizeof(head));
  if (head.kind > warning || head.size > limits::message_bytes) broken();

  used_ = start + head.size + reply_mark.size();
  receive(used_);
  if (!std::string_view(incoming_).substr(0, used_).ends_with(reply_mark)) broken();
  const std::string_view payload = std::string_view(incoming_).substr(start, head.size);
  if (head.kind == warning) {
    if (warn_) warn_(payload);
    return std::nullopt;
  }
  if (head.kind == failure && request_ == Request::start) refuse(name_, " cannot start: ", payload);
  if (head.kind == failure && request_ == Request::parameters)
    refuse(name_, " cannot change its parameters: ", payload);
  if (head.kind == failure)
    throw Error(text(name_, " failed in a ", name_of(request_), ": ", payload));
  if (!unsent_.empty())
    throw Error(text(name_, " answered a ", name_of(request_), " before it had read it"));
  return payload;
}

void PipeChannel::skip_to_mark() {
  while (true) {
    std::size_t first = incoming_.find(reply_mark);
    const bool found = first != std::string::npos;
    if (!found) {
      // The start of a mark may be all that has come.
      first = incoming_.size() - std::min(incoming_.size(), reply_mark.size() - 1);
      first = std::min(incoming_.find(reply_mark.front(), first), incoming_.size());
    }
    child_->pass_on(std::string_view(incoming_).substr(0, first));
    incoming_.erase(0, first);
    if (found) return;
    receive(incoming_.size() + 1);
  }
}

void PipeChannel::receive(std::size_t size) {
  while (incoming_.size() < size) {
    const std::size_t count = child_->converse(unsent_, chunk_, deadline_);
    if (count == 0) explain_silence();
    incoming_.append(chunk_.data(), count);
  }
}

void PipeChannel::explain_silence() {
  const std::string_view request = name_of(request_);
  if (Clock::now() >= deadline_) {
    throw Error(
        text(name_, incoming_.empty() ? " did not answer a " : " did not finish its reply to a ",
             request, " within the timeout of ", *timeout_, " s, and has been killed",
             request_ == Request::start ? "; startup_timeout can give it longer for that" : ""));
  }
  throw EnvironmentEnded(text(name_, " ",
                              child_->end(exit_grace).value_or("closed its standard output"),
                              " before it answered a ", request));
}

}  // namespace tandem::detail
