#pragma once

// A loss is written once, for a *block* of consecutive rows. The dense backend takes a large batch
// in many, each of which goes through forward, loss and backward while it is in cache. LibTorch
// takes it as one, and sends the outputs of all the networks back together.

#include <span>
#include <vector>

#include "tandem/nn/detail/transfers.hpp"
#include "tandem/nn/network.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem::detail {

/// A network that works on several blocks at once. Each has a *lane*: its own activations and its
/// own gradient. A lane refers to its input until its backward pass.
class Lanes {
 public:
  /// The most rows that a block should have.
  virtual Index block_rows(Mode mode) const = 0;
  virtual void open(Index lanes, Mode mode) = 0;

  virtual ConstMatrixView evaluate(Index lane, const NetworkInput& input) = 0;
  virtual ConstMatrixView forward(Index lane, Index block, const NetworkInput& input) = 0;
  virtual void backward(Index lane, ConstMatrixView output_gradient) = 0;
  virtual ConstMatrixView input_gradient(Index lane, ConstMatrixView output_gradient) = 0;
  /// Adds the gradients that the lanes have made to the network's, in the lanes' order. The first
  /// since `open` replaces it.
  virtual void collect() = 0;

 protected:
  ~Lanes() = default;
};

/// What a backend offers beyond the `Network` concept. It goes by the exact type, so a user's own
/// network, or one that derives from Tandem's, is only ever called through that concept.
template <class N>
struct BlockSupport {
  /// With `static Lanes& lanes(N&)`.
  static constexpr bool has_lanes = false;
  /// With `static Transfers*& transfers(N&)`. While that is set, outputs arrive with its `wait`.
  static constexpr bool defers = false;
};

/// About the multiply-adds of one pass, for `parallel_for`. LibTorch has threads of its own.
template <Network N>
Index work_of(const N& network, Index rows) {
  return BlockSupport<N>::defers ? 0 : network.block().values().size() * rows;
}

/// Some consecutive rows of a batch, and the passes over them. The outputs of a pass may be read
/// only after `wait`.
class RowBlock {
 public:
  Index first = 0;
  Index rows = 0;
  /// If the batch has `lengths`, the block has whole sequences, from this one on.
  Index first_sequence = 0;
  NetworkInput input{};
  /// They start at 0, and are added over the blocks in order.
  std::span<double> sums{};

  /// The block's part of something with an entry for each row, or with none at all.
  ConstMatrixView of(ConstMatrixView all) const {
    return all.columns() > 0 ? all.row_range(first, rows) : ConstMatrixView(nullptr, rows, 0);
  }
  template <class T>
  std::span<T> of(std::span<T> all) const {
    return all.empty() ? all : all.subspan(first, rows);
  }

  template <Network N>
  ConstMatrixView evaluate(N& network, const NetworkInput& own) const {
    if constexpr (BlockSupport<N>::has_lanes) {
      if (lane_ >= 0) return BlockSupport<N>::lanes(network).evaluate(lane_, checked(network, own));
    }
    return network.evaluate(own);
  }
  template <Network N>
  ConstMatrixView forward(N& network, const NetworkInput& own,
                          Gradient wanted = Gradient::parameters) const {
    if constexpr (BlockSupport<N>::has_lanes) {
      if (lane_ >= 0)
        return BlockSupport<N>::lanes(network).forward(lane_, index_, checked(network, own));
    }
    return network.forward(own, wanted);
  }
  template <Network N>
  void backward(N& network, ConstMatrixView gradient) const {
    if constexpr (BlockSupport<N>::has_lanes) {
      if (lane_ >= 0) return BlockSupport<N>::lanes(network).backward(lane_, gradient);
    }
    network.backward(gradient);
  }
  template <Network N>
  ConstMatrixView input_gradient(N& network, ConstMatrixView gradient) const {
    if constexpr (BlockSupport<N>::has_lanes) {
      if (lane_ >= 0) return BlockSupport<N>::lanes(network).input_gradient(lane_, gradient);
    }
    return network.input_gradient(gradient);
  }

  void wait() const { transfers_->wait(); }

 private:
  friend class Blocks;

  template <Network N>
  static NetworkInput checked(const N& network, const NetworkInput& own) {
    require_input_of(network, own);
    return own;
  }

  const Transfers* transfers_ = nullptr;
  Index index_ = 0;
  Index lane_ = -1;  // Unless the batch is in several blocks.
};

/// Carries a batch through some networks, a block at a time on each thread:
///
///     blocks.start(input).add(network).run(scratch, [&](const RowBlock& block, Scratch& own) {
///       ...
///     });
///
/// The blocks follow from the sizes alone, and their gradients and sums are added in order. So the
/// result does not depend on the number of threads.
class Blocks {
 public:
  /// With `picked` rows, those are the batch's observations, and each block gathers its own. Each
  /// block has `sums` sums.
  Blocks& start(const NetworkInput& input, Index sums = 0, const PickedRows& picked = {});
  /// Promises that the body gives its observations only to the networks. If those are LibTorch's,
  /// they then gather the picked rows themselves.
  Blocks& unread_on_host() {
    read_on_host_ = false;
    return *this;
  }

  /// Each network that the blocks use, in the mode in which they use it.
  template <Network N>
  Blocks& add(N& network) {
    all_defer_ = all_defer_ && BlockSupport<N>::defers;
    if constexpr (BlockSupport<N>::has_lanes) {
      Lanes& lanes = BlockSupport<N>::lanes(network);
      networks_.push_back({&lanes, network.mode()});
      block_rows_ = (std::min)(block_rows_, lanes.block_rows(network.mode()));
      whole_ = whole_ || lanes.block_rows(network.mode()) == 0;
    } else {
      whole_ = true;
      if constexpr (BlockSupport<N>::defers)
        deferring_.push_back(&BlockSupport<N>::transfers(network));
    }
    return *this;
  }
  /// Keeps the blocks to one at a time, for a body that is not known to be safe on threads.
  Blocks& in_turn() {
    in_turn_ = true;
    return *this;
  }

  /// `scratch` grows, by copies of its first element, to one for each lane. Returns the totals of
  /// the sums, which live until the next `start`.
  template <class Scratch, class Body>
  std::span<const double> run(std::vector<Scratch>& scratch, const Body& body) {
    const auto lanes = static_cast<std::size_t>(divide());
    while (scratch.size() < lanes) scratch.push_back(Scratch(scratch.front()));
    const auto in_lane = [&](Index lane) { body(block_in(lane), scratch[lane]); };
    return run(Task(&in_lane));
  }

  Transfers& transfers() { return transfers_; }

 private:
  struct Member {
    Lanes* lanes;
    Mode mode;
  };
  struct Cut {
    Index row;
    Index sequence;
  };

  /// Finds the blocks, and returns the number of lanes.
  Index divide();
  std::span<const double> run(Task in_lane);
  RowBlock block_in(Index lane);
  Index count() const { return std::ssize(cuts_) - 1; }

  NetworkInput input_;
  PickedRows picked_;
  std::vector<Member> networks_;
  std::vector<Transfers**> deferring_;
  Index block_rows_ = 0;
  bool whole_ = false;
  bool in_turn_ = false;
  bool read_on_host_ = true;
  bool all_defer_ = true;

  std::vector<Cut> cuts_;  // Where each block starts, and then where the batch ends.
  Index lanes_ = 1;
  Index first_running_ = 0;  // The block in lane 0.
  std::vector<double> totals_;
  // For each lane.
  std::vector<Matrix> gathered_;
  std::vector<double> sums_;
  Transfers transfers_;
};

}  // namespace tandem::detail
