#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

using Bytes = std::vector<std::byte>;

/// The few calls of MPI that a run needs, so that only tandem::mpi links it. Waiting sleeps.
class Transport {
 public:
  using Patience = std::chrono::duration<double>;

  struct Message {
    Index from = 0;
    Bytes bytes{};
  };

  virtual ~Transport() = default;
  virtual Index rank() const = 0;
  virtual Index size() const = 0;
  /// Whether this thread may make the calls, in a process that has other threads or has none.
  virtual bool allows_this_thread(bool among_others) const = 0;

  // Every rank makes these calls.
  virtual void all_reduce(std::span<double> values) = 0;
  virtual void all_reduce(std::span<float> values) = 0;
  virtual void broadcast(std::span<std::byte> bytes, Index from) = 0;
  /// By rank at rank 0, and empty elsewhere.
  virtual std::vector<Bytes> gather(std::span<const std::byte> bytes) = 0;

  /// Returns at once.
  virtual void send(Index to, std::shared_ptr<const Bytes> bytes) = 0;
  /// From any rank, and from each in the order of its sending.
  virtual std::optional<Message> receive(Patience patience) = 0;
  /// Waits until all that has been sent is on its way.
  virtual void flush() = 0;
};

}  // namespace tandem::detail
