#pragma once

#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// Sets the gradient mode whatever the host's is, even inside its inference mode.
struct GradientScope {
  enum class Record : std::uint8_t { no, yes };
  explicit GradientScope(Record record) : gradient(record == Record::yes) {}

  c10::InferenceMode ordinary{false};
  c10::AutoGradMode gradient;
};
using Record = GradientScope::Record;

/// Host memory to fill and `send`. For a GPU it is pinned, or the copy would wait for all the work
/// that is queued there. LibTorch keeps it from reuse until the copy is done.
inline at::Tensor staging(at::IntArrayRef shape, at::ScalarType type, const at::Device& device) {
  if (!device.is_cuda()) return at::empty(shape, type);
  const c10::DeviceGuard current(device);  // Or pinning would also take memory on the first GPU.
  return at::empty(shape, at::dtype(type).pinned_memory(true));
}

inline at::Tensor send(const at::Tensor& staged, const at::Device& device) {
  return device.is_cpu() ? staged : staged.to(device, staged.scalar_type(), /*non_blocking=*/true);
}

/// Copies host rows to a tensor that owns them.
inline at::Tensor upload(ConstMatrixView rows, const at::Device& device) {
  const at::Tensor host = staging({rows.rows(), rows.columns()}, at::kFloat, device);
  copy_rows(rows, {host.data_ptr<float>(), rows.rows(), rows.columns()});
  return send(host, device);
}

inline at::Tensor upload(std::span<const Index> indices, const at::Device& device) {
  const at::Tensor host = staging({std::ssize(indices)}, at::kLong, device);
  std::ranges::copy(indices, host.data_ptr<Index>());
  return send(host, device);
}

}  // namespace tandem::detail
