#pragma once

// The steps of a multilayer perceptron, and those that only move numbers.

#include <algorithm>

#include "dense/linear_map.hpp"

namespace tandem::detail {

/// Brings something of the batch into the workspace.
template <class Write>
class SourceStep final : public DenseStep {
 public:
  SourceStep(Slice to, Write write) : to_(to), write_(write) {}
  void forward(Workspace& space) override { write_(*space.input, space.value(to_)); }

 private:
  Slice to_;
  Write write_;
};

/// Real observations that only a linear layer reads. It reads them where they are, if they stay.
class InPlaceSourceStep final : public DenseStep {
 public:
  InPlaceSourceStep(Slice to, Index offset) : to_(to), offset_(offset) {}

  void forward(Workspace& space) override {
    const ConstMatrixView rows = space.input->observations.column_range(offset_, to_.width);
    MatrixView& place = space.values[to_.buffer];
    if (space.input_stays) {
      place = {const_cast<float*>(rows.data()), rows.rows(), rows.columns(), rows.stride()};
    } else {
      place = space.storage[to_.buffer];
      copy_rows(rows, place);
    }
  }

 private:
  Slice to_;
  Index offset_;
};

inline void add_rows(const Workspace& space, ConstMatrixView from, MatrixView to) {
  for (Index row = 0; row < to.rows(); ++row)
    space.kernels.mix(to.columns(), to.row(row).data(), 1, from.row(row).data(), 1);
}

class CopyStep final : public DenseStep {
 public:
  explicit CopyStep(const NodePlaces::Copy& copy) : copy_(copy) {}

  void forward(Workspace& space) override {
    copy_rows(space.value(copy_.from), space.value(copy_.to));
  }
  /// A later reader has already written its own share of the gradient.
  void backward(Workspace& space, bool /*carries*/) override {
    if (copy_.shared) {
      add_rows(space, space.gradient(copy_.to), space.gradient(copy_.from));
    } else {
      copy_rows(space.gradient(copy_.to), space.gradient(copy_.from));
    }
  }

 private:
  NodePlaces::Copy copy_;
};

/// The branch lies at `to` already.
class AddStep final : public DenseStep {
 public:
  AddStep(Slice from, Slice to) : from_(from), to_(to) {}

  void forward(Workspace& space) override { add_rows(space, space.value(from_), space.value(to_)); }
  void backward(Workspace& space, bool /*carries*/) override {
    copy_rows(space.gradient(to_), space.gradient(from_));
  }

 private:
  Slice from_;
  Slice to_;
};

class TurnStep final : public DenseStep {
 public:
  TurnStep(Slice from, Slice to, Turn turn) : from_(from), to_(to), turn_(turn) {}

  void forward(Workspace& space) override {
    transpose(space, space.value(from_), turn_.rows, space.value(to_));
  }
  void backward(Workspace& space, bool /*carries*/) override {
    transpose(space, space.gradient(to_), turn_.columns, space.gradient(from_));
  }

 private:
  static void transpose(Workspace& space, ConstMatrixView from, Index rows, MatrixView to) {
    space.divide(space.rows, [&](Index sample, Index /*part*/) {
      space.forward_kernels.transpose(from.row(sample).data(), rows, from.columns() / rows,
                                      to.row(sample).data());
    });
  }

  Slice from_;
  Slice to_;
  Turn turn_;
};

/// Whether an activation's derivative follows from its output, so that a product can apply it.
inline bool is_fusable(Activation activation) { return activation <= Activation::elu; }

class LinearStep final : public DenseStep {
 public:
  /// The activations around a layer that its products apply, while the numbers are in registers.
  struct Fused {
    /// The one that gave its input, whose derivative it applies.
    Activation before = Activation::identity;
    Activation after = Activation::identity;
  };

  LinearStep(LinearMap map, Slice from, Slice to, Fused fused)
      : map_(std::move(map)), from_(from), to_(to), fused_(fused) {}

  void forward(Workspace& space) override {
    space.multiply(map_.forward(by_position(space.value(from_), map_.inputs()),
                                by_position(space.value(to_), map_.outputs()), fused_.after));
  }

  void backward(Workspace& space, bool carries) override {
    const MatrixView above = by_position(space.gradient(to_), map_.outputs());
    if (space.learns()) map_.learn(space, by_position(space.value(from_), map_.inputs()), above);
    if (!carries) return;
    // Of a join, only the part that is asked about needs its gradient.
    const Slice part =
        !space.learns() && space.differentiated->within(from_) ? *space.differentiated : from_;
    Product product =
        map_.backward(above, by_position(space.gradient(part), std::min(part.width, map_.inputs())),
                      part.column - from_.column);
    product.activation = fused_.before;
    product.outputs = space.value(part).data();
    space.multiply(product);
  }

 private:
  LinearMap map_;
  Slice from_;
  Slice to_;
  Fused fused_;
};

class ActivateStep final : public DenseStep {
 public:
  ActivateStep(Slice place, Activation activation) : place_(place), activation_(activation) {}

  void forward(Workspace& space) override {
    const MatrixView values = space.value(place_);
    if (space.records && !is_fusable(activation_)) {
      inputs_.resize(values.rows(), values.stride());
      copy_rows(values, inputs_.view().column_range(0, values.columns()));
    }
    space.kernels.activate(as_block(values), activation_);
  }

  void backward(Workspace& space, bool /*carries*/) override {
    space.kernels.apply_derivative(
        as_block(space.gradient(place_)),
        is_fusable(activation_) ? space.value(place_).data() : inputs_.flat().data(), activation_);
  }

 private:
  Slice place_;
  Activation activation_;
  Matrix inputs_;
};

class DropoutStep final : public DenseStep {
 public:
  DropoutStep(Slice from, Slice to, double share) : from_(from), to_(to), share_(share) {}

  void forward(Workspace& space) override {
    factors_.resize(space.training != nullptr ? space.rows : 0, to_.width);
    const auto kept = static_cast<float>(1 / (1 - share_));
    for (float& factor : factors_.flat()) factor = space.training->uniform() < share_ ? 0 : kept;
    drop(space.value(from_), space.value(to_));
  }
  void backward(Workspace& space, bool /*carries*/) override {
    drop(space.gradient(to_), space.gradient(from_));
  }

 private:
  void drop(ConstMatrixView from, MatrixView to) const {
    if (factors_.rows() == 0) copy_rows(from, to);
    for (Index row = 0; row < factors_.rows(); ++row)
      std::ranges::transform(from.row(row), factors_.row(row), to.row(row).begin(),
                             std::multiplies());
  }

  Slice from_;
  Slice to_;
  double share_;
  Matrix factors_;  // No rows in evaluation mode.
};

}  // namespace tandem::detail
