#pragma once

#include <optional>
#include <vector>

#include "dense/linear_map.hpp"

namespace tandem::detail {

/// A cell over sequences. The input's share of the gates is one product over all the rows. For the
/// state's share, sequences of similar length go through time together, in groups.
class RecurrentStep final : public DenseStep {
 public:
  RecurrentStep(const DenseWeights& weights, const op::Recur& recur, Index state_size, Slice from,
                Slice to);

  void forward(Workspace& space) override;
  void backward(Workspace& space, bool carries) override;

 private:
  /// One time of one group. Its sequences that are still running have consecutive *places*, which
  /// are the rows of the matrices below. The next time's places follow.
  struct Moment {
    Index first;
    Index running;
  };
  static constexpr Index group_size = 48;

  void arrange(const NetworkInput& input);
  Index groups() const { return std::ssize(first_moments_) - 1; }
  void forward_group(Workspace& space, Index group, Index part);
  void backward_group(Workspace& space, Index group, Index part);
  /// Only a GRU's backward pass needs the state's share of the gates again.
  bool keeps_shares(const Workspace& space) const { return cell_ == Cell::gru && space.records; }

  Cell cell_;
  LinearMap of_input_;
  std::optional<LinearMap> of_state_;
  Index state_size_;
  Slice from_;
  Slice to_;

  std::vector<Index> order_;   // The sequences, longest first.
  std::vector<Index> starts_;  // Of each sequence among the rows, and then their end.
  std::vector<Index> rows_;    // Of each place.
  std::vector<Moment> moments_;
  std::vector<Index> first_moments_;  // Of each group, and then their end.

  Matrix inputs_;
  Matrix gates_;
  Matrix shares_;
  Matrix states_;  // Before the step.
  // A group's gradients on their way back, for each thread.
  Matrix carried_;
  Matrix through_gates_;
};

}  // namespace tandem::detail
