#include "dense/steps/recurrence.hpp"

#include <algorithm>

#include "dense/row_program.hpp"

namespace tandem::detail {

RecurrentStep::RecurrentStep(const DenseWeights& weights, const op::Recur& recur, Index state_size,
                             Slice from, Slice to)
    : cell_(recur.cell),
      of_input_(weights, recur.of_input),
      state_size_(state_size),
      from_(from),
      to_(to) {
  if (recur.of_state) of_state_.emplace(weights, *recur.of_state);
}

void RecurrentStep::arrange(const NetworkInput& input) {
  const Index count = input.states.rows();
  // There are at most as many sequences and moments as rows, so only a larger batch allocates.
  for (auto* list : {&order_, &starts_, &rows_, &first_moments_}) {
    list->clear();
    list->reserve(input.observations.rows() + 1);
  }
  moments_.clear();
  moments_.reserve(input.observations.rows());

  starts_.push_back(0);
  for (Index i = 0; i < count; ++i) {
    order_.push_back(i);
    starts_.push_back(starts_.back() + (input.lengths.empty() ? 1 : input.lengths[i]));
  }
  const auto length = [&](Index sequence) { return starts_[sequence + 1] - starts_[sequence]; };
  if (!input.lengths.empty())
    std::ranges::sort(order_, {},
                      [&](Index sequence) { return std::pair(-length(sequence), sequence); });

  for (Index first = 0; first < count; first += group_size) {
    first_moments_.push_back(std::ssize(moments_));
    Index running = std::min(group_size, count - first);
    for (Index time = 0; time < length(order_[first]); ++time) {
      while (length(order_[first + running - 1]) <= time) --running;
      moments_.push_back({std::ssize(rows_), running});
      for (Index i = 0; i < running; ++i) rows_.push_back(starts_[order_[first + i]] + time);
    }
  }
  first_moments_.push_back(std::ssize(moments_));
}

void RecurrentStep::forward(Workspace& space) {
  arrange(*space.input);
  gather_rows(space.value(from_), rows_, inputs_);
  gates_.resize(space.rows, of_input_.outputs());
  space.multiply(of_input_.forward(inputs_, gates_));
  states_.resize(space.rows, state_size_);
  shares_.resize(keeps_shares(space) ? space.rows : space.parts_for(groups()) * group_size,
                 of_input_.outputs());
  space.next_states.resize(std::ssize(order_), state_size_);
  space.divide(groups(), [&](Index group, Index part) { forward_group(space, group, part); });
}

void RecurrentStep::forward_group(Workspace& space, Index group, Index part) {
  const auto advance = cell_kernel(space.forward_kernels, cell_);
  const Index* const sequences = &order_[group * group_size];
  const MatrixView outputs = space.value(to_);
  const Moment start = moments_[first_moments_[group]];
  for (Index i = 0; i < start.running; ++i)
    copy_row(space.input->states.row(sequences[i]), states_.row(start.first + i).data());

  for (Index time = first_moments_[group]; time < first_moments_[group + 1]; ++time) {
    const auto [first, running] = moments_[time];
    const Index going_on = time + 1 < first_moments_[group + 1] ? moments_[time + 1].running : 0;
    const MatrixView states = states_.view().row_range(first, running);
    const MatrixView shares =
        shares_.view().row_range(keeps_shares(space) ? first : part * group_size, running);
    if (of_state_)
      space.multiply_in(part, of_state_->forward(states.column_range(0, to_.width), shares));
    for (Index i = 0; i < running; ++i) {
      const std::span<float> next =
          i < going_on ? states_.row(first + running + i) : space.next_states.row(sequences[i]);
      advance({to_.width, gates_.row(first + i).data(), shares.row(i).data(), states.row(i).data()},
              next.data());
      copy_row(next.first(to_.width), outputs.row(rows_[first + i]).data());
    }
  }
}

void RecurrentStep::backward(Workspace& space, bool carries) {
  if (of_state_) of_state_->prepare_backward(space);
  carried_.resize(space.parts_for(groups()) * group_size, state_size_);
  through_gates_.resize(carried_.rows(), to_.width);
  space.divide(groups(), [&](Index group, Index part) { backward_group(space, group, part); });

  if (space.learns()) {
    of_input_.learn(space, inputs_, gates_);
    if (of_state_)
      of_state_->learn(space, states_.view().column_range(0, to_.width),
                       keeps_shares(space) ? shares_ : gates_);
  }
  if (!carries) return;
  space.multiply(of_input_.backward(gates_, inputs_));
  const MatrixView below = space.gradient(from_);
  for (Index place = 0; place < space.rows; ++place)
    copy_row(inputs_.row(place), below.row(rows_[place]).data());
}

void RecurrentStep::backward_group(Workspace& space, Index group, Index part) {
  const LayerKernels& kernels = space.layer_kernels;
  const auto retrace = cell_ == Cell::lstm  ? kernels.lstm_backward
                       : cell_ == Cell::gru ? kernels.gru_backward
                                            : kernels.mingru_backward;
  const MatrixView above = space.gradient(to_);
  const Index sequences = moments_[first_moments_[group]].running;
  const MatrixView carried = carried_.view().row_range(part * group_size, sequences);
  const MatrixView through_gates = through_gates_.view().row_range(part * group_size, sequences);
  for (const MatrixView each : {carried, through_gates})
    std::fill_n(each.data(), sequences * each.columns(), 0.0F);

  for (Index time = first_moments_[group + 1]; time-- > first_moments_[group];) {
    const auto [first, running] = moments_[time];
    const MatrixView shares =
        (keeps_shares(space) ? shares_ : gates_).view().row_range(first, running);
    for (Index i = 0; i < running; ++i) {
      retrace(
          {to_.width, gates_.row(first + i).data(), shares.row(i).data(),
           states_.row(first + i).data()},
          {above.row(rows_[first + i]).data(), through_gates.row(i).data(), carried.row(i).data()});
    }
    if (of_state_ && time > first_moments_[group])
      space.multiply_in(part,
                        of_state_->prepared_backward(shares, through_gates.row_range(0, running)));
  }
}

}  // namespace tandem::detail
