#include "tandem/nn/detail/blocks.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "tandem/platform/detail/prefetch.hpp"

namespace tandem::detail {
namespace {

/// Fewer sequences side by side would leave a recurrent cell's products too thin.
constexpr Index fewest_sequences = 10;

/// Each lane's sums are on cache lines of their own.
Index sums_stride(Index sums) { return (sums + 15) / 8 * 8; }

/// While it lives, the networks' outputs wait for `transfers`.
class Deferral {
 public:
  Deferral(std::span<Transfers** const> slots, Transfers& transfers)
      : slots_(slots), transfers_(transfers) {
    for (Transfers** slot : slots_) *slot = &transfers;
  }
  Deferral(const Deferral&) = delete;
  Deferral& operator=(const Deferral&) = delete;
  ~Deferral() {
    for (Transfers** slot : slots_) *slot = nullptr;
    transfers_.stand_in = nullptr;
    if (transfers_.queue) transfers_.queue->end_batch();
  }

 private:
  std::span<Transfers** const> slots_;
  Transfers& transfers_;
};

/// The rows lie anywhere in a rollout that is far larger than the cache.
void gather_ahead(ConstMatrixView from, std::span<const Index> rows, MatrixView to) {
  constexpr Index distance = 8;
  for (Index i = 0; i < to.rows(); ++i) {
    if (i + distance < to.rows()) prefetch(from.row(rows[i + distance]));
    copy_row(from.row(rows[i]), to.row(i).data());
  }
}

}  // namespace

Blocks& Blocks::start(const NetworkInput& input, Index sums, const PickedRows& picked) {
  input_ = input;
  picked_ = picked;
  networks_.clear();
  deferring_.clear();
  block_rows_ = picked.rows.empty() ? input.observations.rows() : std::ssize(picked.rows);
  cuts_.assign({{0, 0}, {block_rows_, std::ssize(input.lengths)}});
  whole_ = in_turn_ = false;
  read_on_host_ = all_defer_ = true;
  totals_.assign(sums, 0);
  return *this;
}

Index Blocks::divide() {
  const Cut end = cuts_.back();
  Index wanted = whole_ || end.row == 0 ? 1 : (end.row + block_rows_ - 1) / block_rows_;
  // Counts that the usual numbers of cores share evenly.
  wanted = wanted > 16 ? (wanted + 15) / 16 * 16
                       : static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(wanted)));
  while (wanted > 1 && input_.states.columns() > 0 &&
         input_.states.rows() < wanted * fewest_sequences)
    wanted /= 2;

  cuts_.pop_back();
  Cut next = cuts_.front();
  for (Index block = 1; block < wanted; ++block) {
    const Index row = end.row * block / wanted;
    if (input_.lengths.empty()) next = {row, row};
    while (next.row < row) next.row += input_.lengths[next.sequence++];
    if (next.row > cuts_.back().row && next.row < end.row) cuts_.push_back(next);
  }
  cuts_.push_back(end);

  lanes_ = in_turn_ ? 1 : std::min(count(), available_threads());
  gathered_.resize(std::max<std::size_t>(gathered_.size(), lanes_));
  sums_.resize(lanes_ * sums_stride(std::ssize(totals_)));
  return lanes_;
}

RowBlock Blocks::block_in(Index lane) {
  const Cut from = cuts_[first_running_ + lane];
  const Cut to = cuts_[first_running_ + lane + 1];
  RowBlock block;
  block.transfers_ = &transfers_;
  block.index_ = first_running_ + lane;
  block.first = from.row;
  block.rows = to.row - from.row;
  block.first_sequence = from.sequence;
  block.sums = std::span(sums_).subspan(lane * sums_stride(std::ssize(totals_)), totals_.size());
  std::ranges::fill(block.sums, 0);
  block.input = input_;
  if (count() > 1) {
    block.lane_ = lane;
    const Index sequences = input_.lengths.empty() ? block.rows : to.sequence - from.sequence;
    block.input = {block.of(input_.observations), block.of(input_.actions)};
    if (input_.states.columns() > 0)
      block.input.states = input_.states.row_range(from.sequence, sequences);
    if (!input_.lengths.empty())
      block.input.lengths = input_.lengths.subspan(from.sequence, sequences);
  }
  if (picked_.rows.empty()) return block;
  Matrix& gathered = gathered_[lane];
  gathered.resize(block.rows, picked_.from.columns());
  if (read_on_host_ || !all_defer_) gather_ahead(picked_.from, block.of(picked_.rows), gathered);
  block.input.observations = gathered;
  if (all_defer_) {
    transfers_.stand_in = gathered.flat().data();
    transfers_.picked = picked_;
  }
  return block;
}

std::span<const double> Blocks::run(Task in_lane) {
  const Deferral deferral(deferring_, transfers_);
  const auto members = std::span(networks_).first(count() > 1 ? networks_.size() : 0);
  for (const Member& member : members) member.lanes->open(lanes_, member.mode);
  for (first_running_ = 0; first_running_ < count(); first_running_ += lanes_) {
    const Index running = std::min(lanes_, count() - first_running_);
    parallel_for(running, worthwhile_work, in_lane);
    for (const Member& member : members) member.lanes->collect();
    for (Index lane = 0; lane < running; ++lane) {
      std::transform(totals_.begin(), totals_.end(),
                     sums_.begin() + lane * sums_stride(std::ssize(totals_)), totals_.begin(),
                     std::plus());
    }
  }
  return totals_;
}

}  // namespace tandem::detail
