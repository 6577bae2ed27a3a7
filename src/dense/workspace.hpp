#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "dense/placement.hpp"
#include "math/bfloat16_kernels.hpp"
#include "math/layer_kernels.hpp"
#include "tandem/math/precision.hpp"
#include "tandem/nn/network.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem::detail {

inline Block as_block(MatrixView view) {
  return {view.data(), view.rows(), view.columns(), view.stride()};
}

/// The same numbers, with a row for each pixel or entity of each sample.
inline MatrixView by_position(MatrixView samples, Index channels) {
  if (samples.columns() == channels) return samples;
  return {samples.data(), samples.rows() * (samples.columns() / channels), channels};
}

/// Which kernels a network runs on.
struct Arithmetic {
  InstructionSet set;
  Precision precision;
};

/// What the steps of one pass share. Its memory grows to the largest batch and stays.
struct Workspace {
  Workspace(Arithmetic arithmetic, Index row_work);

  MatrixView value(const Slice& slice) {
    return values[slice.buffer].column_range(slice.column, slice.width);
  }
  MatrixView gradient(const Slice& slice) {
    return gradients[slice.buffer].view().column_range(slice.column, slice.width);
  }
  /// Whether this backward pass is for the parameters' gradients.
  bool learns() const { return !differentiated; }

  /// On whatever threads are at hand. It also writes the column sums of `summed`, if there is a
  /// place for them.
  void multiply(const Product& product, const Block& summed = {}, float* sums = nullptr);
  /// Within a task of `divide`.
  void multiply_in(Index part, const Product& product) { compute(part, product, rounds(product)); }

  /// Into how many parts `divide` deals that many tasks.
  Index parts_for(Index tasks) const { return share_count(tasks, 1, work()); }
  /// Calls `body(task, part)` for each task. Those of one part run in turn, on one thread.
  template <class Body>
  void divide(Index tasks, const Body& body) {
    const Index parts = parts_for(tasks);
    make_room(parts);
    parallel_for(parts, work(), [&](Index part) {
      const Share mine(part, parts, tasks, 1);
      for (Index task = mine.first; task < mine.first + mine.length; ++task) body(task, part);
    });
  }

  const Kernels& kernels;
  const RowKernels& forward_kernels;
  const LayerKernels& layer_kernels;

  /// Valid only during the forward pass.
  const NetworkInput* input = nullptr;
  Index rows = 0;
  /// Whether a backward pass may follow.
  bool records = false;
  /// Whether the input stays as it is for as long as this pass is used.
  bool input_stays = false;
  /// What dropout draws from. It is null in evaluation mode.
  Random* training = nullptr;
  /// In a backward pass for the gradient at an input: that input.
  std::optional<Slice> differentiated;

  /// Each buffer: its `storage`, or a part of the input.
  std::vector<MatrixView> values;
  std::vector<Matrix> storage;
  std::vector<Matrix> gradients;
  /// The state after each sequence.
  Matrix next_states;

 private:
  /// If a pass is worth dividing, so are its thin layers, whose numbers are in the threads' caches.
  Index work() const { return rows * row_work_ / 4; }

  void make_room(Index parts) { scratch_.resize(std::max<std::size_t>(scratch_.size(), parts)); }
  /// Whether the product is taken in bfloat16. A thin one would spend more on rounding than it
  /// saves.
  bool rounds(const Product& product) const {
    return bfloat16_ != nullptr && std::min({product.rows, product.columns, product.depth}) >= 16;
  }
  void compute(Index part, Product product, bool rounded);

  const Bfloat16Kernels* bfloat16_;
  Index row_work_;
  std::vector<Matrix> scratch_;  // For each part.
};

/// An operation of the graph at its places in a workspace, with whatever it keeps between passes.
class DenseStep {
 public:
  virtual ~DenseStep() = default;

  virtual void forward(Workspace& space) = 0;
  /// Takes the gradient at its value, which it may overwrite. It writes its parameters' gradients
  /// if the pass learns, and those at its inputs if `carries`.
  virtual void backward(Workspace& /*space*/, bool /*carries*/) {}
};

}  // namespace tandem::detail
