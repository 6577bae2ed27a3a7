#include "torch/observations.hpp"

#include "torch/transfer.hpp"

namespace tandem::detail {
namespace {

/// A rollout's field that is larger stays on the host, and leaves the device's memory to the
/// passes.
constexpr Index most_resident_bytes = Index{1} << 31;
/// Pinned memory is never given back, so a rollout crosses in pieces.
constexpr Index staged_bytes = Index{1} << 23;

Index bytes_in(const RowPart& part) {
  return part.width * static_cast<Index>(at::elementSize(part.type));
}

MatrixView floats_at(void* place, ConstMatrixView rows, Index width) {
  return {static_cast<float*>(place), rows.rows(), width};
}

}  // namespace

at::Tensor ObservationSender::encoded(const PlannedInput& field) const {
  if (field.field.kind != Kind::byte) {
    const RowPart part{field.verbatim ? nullptr : &field, field.offset, field.size, at::kFloat,
                       device_};
    return sent(part, [&](ConstMatrixView rows, void* to) {
      plan_.encode(field, rows, floats_at(to, rows, field.size));
    });
  }
  at::Tensor values = bytes_of(field).to(at::kFloat).div_(field.rescale);
  if (field.shift != 0) values.sub_(field.shift);
  if (field.clips()) values.clamp_(field.low, field.high);
  return values;
}

at::Tensor ObservationSender::presence(const PlannedInput& field, Index width) const {
  return sent({&field.field.shape, field.offset, width, at::kFloat, device_},
              [&](ConstMatrixView rows, void* to) {
                plan_.find_entities(field, rows, floats_at(to, rows, width));
              });
}

/// Bytes cross as they are, at a quarter of the size of floats, and once for all the networks that
/// read a batch.
at::Tensor ObservationSender::bytes_of(const PlannedInput& field) const {
  const TorchQueue::Source source{rows_.data(), rows_.rows(), field.offset};
  TorchQueue* const queue = transfers_ != nullptr ? &TorchQueue::of(*transfers_) : nullptr;
  at::Tensor bytes = queue != nullptr ? queue->find(source) : at::Tensor();
  if (bytes.defined() && bytes.device() == device_ && bytes.size(1) == field.size) return bytes;
  bytes = sent({nullptr, field.offset, field.size, at::kByte, device_},
               [&](ConstMatrixView rows, void* to) {
                 auto* next = static_cast<std::uint8_t*>(to);
                 for (Index row = 0; row < rows.rows(); ++row)
                   next = plan_.copy_bytes(field, rows.row(row), next);
               });
  if (queue != nullptr) queue->keep(source, bytes);
  return bytes;
}

at::Tensor ObservationSender::sent(const RowPart& part, const Write& write) const {
  const PickedRows* const picked =
      transfers_ != nullptr && transfers_->stand_in == rows_.data() ? &transfers_->picked : nullptr;
  if (picked != nullptr && picked->serial > 0 && !device_.is_cpu() &&
      picked->from.rows() * bytes_in(part) <= most_resident_bytes)
    return picked_on_device(part, write);

  const at::Tensor host = staging({rows_.rows(), part.width}, part.type, device_);
  auto* const first = static_cast<std::byte*>(host.data_ptr());
  if (picked == nullptr) write(rows_, first);
  for (Index row = 0; picked != nullptr && row < rows_.rows(); ++row)
    write(picked->from.row_range(picked->rows[row], 1), first + row * bytes_in(part));
  return send(host, device_);
}

at::Tensor ObservationSender::picked_on_device(const RowPart& part, const Write& write) const {
  const PickedRows& picked = transfers_->picked;
  at::Tensor& all = TorchQueue::of(*transfers_).resident(picked.serial, part);
  if (!all.defined()) {
    const Index count = picked.from.rows();
    const Index piece = std::max<Index>(1, staged_bytes / bytes_in(part));
    const at::Tensor filling = at::empty({count, part.width}, at::device(device_).dtype(part.type));
    for (Index first = 0; first < count; first += piece) {
      const ConstMatrixView rows = picked.from.row_range(first, std::min(piece, count - first));
      const at::Tensor host = staging({rows.rows(), part.width}, part.type, device_);
      write(rows, host.data_ptr());
      filling.narrow(0, first, rows.rows()).copy_(host, /*non_blocking=*/true);
    }
    all = filling;
  }
  return all.index_select(0, upload(picked.rows, device_));
}

}  // namespace tandem::detail
