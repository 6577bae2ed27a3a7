#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

#include "tandem/nn/detail/plan.hpp"
#include "torch/queue.hpp"

namespace tandem::detail {

/// Brings a batch's observations to a device, a field at a time. Each tensor that it returns is
/// the caller's own.
class ObservationSender {
 public:
  /// Unless `transfers` is null, the device may have some of them already.
  ObservationSender(const Plan& plan, ConstMatrixView rows, const at::Device& device,
                    Transfers* transfers)
      : plan_(plan), rows_(rows), device_(device), transfers_(transfers) {}

  /// What `op::Encode` gives.
  at::Tensor encoded(const PlannedInput& field) const;
  /// What `op::Presence` gives, `width` numbers a row.
  at::Tensor presence(const PlannedInput& field, Index width) const;

 private:
  /// Writes the part of each of these rows, with no gaps.
  using Write = std::function<void(ConstMatrixView rows, void* to)>;

  at::Tensor bytes_of(const PlannedInput& field) const;
  at::Tensor sent(const RowPart& part, const Write& write) const;
  at::Tensor picked_on_device(const RowPart& part, const Write& write) const;

  const Plan& plan_;
  ConstMatrixView rows_;
  at::Device device_;
  Transfers* transfers_;
};

}  // namespace tandem::detail
