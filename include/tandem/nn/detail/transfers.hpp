#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// A gradient's squared norm: before its elements are limited, and after.
using SquaredNorms = std::array<float, 2>;

/// What a device has been asked for and has not yet sent back. The torch backend has the one kind.
class DeviceQueue {
 public:
  virtual ~DeviceQueue() = default;

  /// Fetches all of it in one transfer.
  virtual void wait() = 0;
  /// Makes the actions of `DrawnActions` on the device, from outputs that are still on their way. A
  /// network that is then given the view `actions` takes those instead.
  virtual void draw(ConstMatrixView outputs, ConstMatrixView noise, ConstMatrixView actions) = 0;
  /// Forgets a batch's views.
  virtual void end_batch() noexcept = 0;
  /// Of all the gradients that were measured since the last call. It is filled in by `wait`.
  virtual std::shared_ptr<const SquaredNorms> end_norm() = 0;
};

/// A batch that is some rows of a larger matrix.
struct PickedRows {
  ConstMatrixView from{};
  std::span<const Index> rows{};
  /// Above 0, it changes whenever `from` does, so a device can keep its copy until then.
  std::int64_t serial = 0;
};

/// Lets the passes and steps of an update share their waits for a device. Copies share the queue,
/// which is null until a device needs one.
struct Transfers {
  void wait() const {
    if (queue) queue->wait();
  }

  std::shared_ptr<DeviceQueue> queue;
  /// A network whose observations start at `stand_in` takes the `picked` rows instead.
  const float* stand_in = nullptr;
  PickedRows picked{};
};

}  // namespace tandem::detail
