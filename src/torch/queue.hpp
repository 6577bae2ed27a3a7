#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "tandem/nn/detail/transfers.hpp"

namespace tandem::detail {

/// What one field of each observation row becomes on a device.
struct RowPart {
  /// Null if the numbers are the row's own, which makes them the same for every network.
  const void* encoding;
  Index offset;
  Index width;
  at::ScalarType type;
  at::Device device;

  bool operator==(const RowPart&) const = default;
};

/// Tensors on their way to the host, and the parts of a batch that are on the device already.
class TorchQueue final : public DeviceQueue {
 public:
  /// Makes it if there is none yet.
  static TorchQueue& of(Transfers& transfers);

  /// `to` has the tensor's shape and no gaps, and is filled by the next `wait`.
  void fetch(const at::Tensor& tensor, MatrixView to);

  /// Identifies a view of the host's, or `part` of each of its rows.
  struct Source {
    const float* data;
    Index rows;
    Index part = -1;

    bool operator==(const Source&) const = default;
  };
  /// Undefined unless it has been kept since the batch began.
  at::Tensor find(const Source& source) const;
  void keep(const Source& source, const at::Tensor& tensor) { kept_.emplace_back(source, tensor); }

  /// The place for that part of all the rows that batches are picked from. It is undefined until it
  /// is filled, and again once `serial` has changed.
  at::Tensor& resident(std::int64_t serial, const RowPart& part);

  /// Adds a gradient to the norm that `end_norm` ends.
  void measure(const at::Tensor& gradient, std::optional<double> most_value);
  /// The `SquaredNorms` that `end_norm` last ended.
  const at::Tensor& squared_norms() const { return norms_; }

  void wait() override;
  void draw(ConstMatrixView outputs, ConstMatrixView noise, ConstMatrixView actions) override;
  void end_batch() noexcept override;
  std::shared_ptr<const SquaredNorms> end_norm() override;

 private:
  struct Fetch {
    at::Tensor tensor;
    float* to;
    /// A norm owns its place, and so outlasts the batch.
    std::shared_ptr<SquaredNorms> owner{};
  };

  std::vector<Fetch> fetches_;
  std::vector<std::pair<Source, at::Tensor>> kept_;
  std::int64_t serial_ = 0;
  std::vector<std::pair<RowPart, at::Tensor>> resident_;
  at::Tensor measured_;
  at::Tensor norms_;
};

}  // namespace tandem::detail
