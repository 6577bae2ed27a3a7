#pragma once

// TD7's state-action learned embeddings (SALE). One network turns an observation into z, and a
// second predicts the next observation's z from z and the action.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <utility>

#include "tandem/algorithms/network_factory.hpp"
#include "tandem/memory/transitions.hpp"
#include "tandem/models/state_dict.hpp"

namespace tandem::detail {

/// The paper's AvgL1Norm divides a row by this.
inline float mean_magnitude(std::span<const float> row) {
  const float sum = std::transform_reduce(row.begin(), row.end(), 0.0F, std::plus(),
                                          [](float value) { return std::abs(value); });
  return (std::max)(sum / static_cast<float>(row.size()), 1e-8F);
}

inline void normalize_magnitudes(ConstMatrixView from, MatrixView to) {
  for (Index row = 0; row < from.rows(); ++row) {
    const float factor = 1 / mean_magnitude(from.row(row));
    for (Index i = 0; i < from.columns(); ++i) to(row, i) = factor * from(row, i);
  }
}

/// The gradient at the rows that `normalize_magnitudes` was given.
inline void normalize_magnitudes_backward(ConstMatrixView given, ConstMatrixView at_normalized,
                                          MatrixView at_given) {
  for (Index row = 0; row < given.rows(); ++row) {
    const std::span<const float> own = given.row(row);
    const float factor = 1 / mean_magnitude(own);
    const float along =
        factor / static_cast<float>(own.size()) *
        std::transform_reduce(own.begin(), own.end(), at_normalized.row(row).begin(), 0.0F);
    for (Index i = 0; i < given.columns(); ++i)
      at_given(row, i) = factor * (at_normalized(row, i) - std::copysign(1.0F, own[i]) * along);
  }
}

/// Its *features* are a critic's second input: for each row the predicted z, z and the action.
template <Network N>
class StateActionEncoder {
 public:
  /// The two networks take the indices from `first_index` on.
  template <Backend B>
  StateActionEncoder(const NetworkFactory<B>& networks, const NetworkOptions& layers, Index size,
                     Index first_index)
      : size_(size),
        state_(networks.critic({without_action(layers), size, 0, first_index})),
        dynamics_(networks.over_features(size + networks.environment().action.size(),
                                         {trunk_of(layers), size, 0, first_index + 1})) {}

  StateActionEncoder twin() const { return {size_, state_.twin(), dynamics_.twin()}; }

  N& state() { return state_; }
  N& dynamics() { return dynamics_; }
  Index feature_count() const { return size_ + dynamics_.spec().observation.size(); }

  /// The features live until the next call of this or of `with_actions`.
  ConstMatrixView features(ConstMatrixView observations, ConstMatrixView actions) {
    embed(state_.evaluate({observations}), actions);
    copy_rows(dynamics_.evaluate({dynamics_input()}), predicted(features_));
    return features_;
  }

  /// The latest features again, with other actions. `action_gradient` may follow.
  ConstMatrixView with_actions(ConstMatrixView actions) {
    copy_rows(actions, action_columns(features_));
    copy_rows(dynamics_.forward({dynamics_input()}, Gradient::input), predicted(features_));
    return features_;
  }

  /// From the gradient at the features, which it changes, to the one at the actions.
  MatrixView action_gradient(MatrixView at_features) {
    const ConstMatrixView at_input = dynamics_.input_gradient(predicted(at_features));
    const MatrixView at_actions = action_columns(at_features);
    for (Index row = 0; row < at_actions.rows(); ++row) {
      for (Index i = 0; i < at_actions.columns(); ++i)
        at_actions(row, i) += at_input(row, size_ + i);
    }
    return at_actions;
  }

  /// Leaves in both networks the gradient of the prediction's mean squared error, and returns that.
  /// The next observation's z counts as a constant. A terminal one may be anything, so its error is
  /// 0.
  double backward(const Transitions& batch) {
    const Index rows = batch.observations.rows();
    errors_.resize(rows, size_);
    normalize_magnitudes(state_.evaluate({batch.next_observations}), errors_);
    const ConstMatrixView raw = state_.forward({batch.observations});
    embed(raw, batch.actions);

    const ConstMatrixView prediction = dynamics_.forward({dynamics_input()});
    const float share = 2 / static_cast<float>(rows * size_);
    for (Index row = 0; row < rows; ++row) {
      const float weight = batch.discounts[row] > 0 ? share : 0;
      for (Index i = 0; i < size_; ++i)
        errors_(row, i) = weight * (prediction(row, i) - errors_(row, i));
    }
    const std::span<const float> all = errors_.flat();
    const double loss = std::transform_reduce(all.begin(), all.end(), all.begin(), 0.0) / 2 / share;
    dynamics_.backward(errors_);

    // A forward pass serves one gradient, so the one at z needs its own.
    dynamics_.forward({dynamics_input()}, Gradient::input);
    const ConstMatrixView at_input = dynamics_.input_gradient(errors_);
    normalize_magnitudes_backward(raw, at_input.column_range(0, size_), errors_);
    state_.backward(errors_);
    return loss;
  }

 private:
  StateActionEncoder(Index size, N state, N dynamics)
      : size_(size), state_(std::move(state)), dynamics_(std::move(dynamics)) {}

  static NetworkOptions without_action(NetworkOptions layers) {
    layers.action_layer = 0;
    return layers;
  }
  static NetworkOptions trunk_of(NetworkOptions layers) {
    layers.embedder.reset();
    layers.embedders.clear();
    return without_action(std::move(layers));
  }

  void embed(ConstMatrixView raw, ConstMatrixView actions) {
    features_.resize(raw.rows(), feature_count());
    normalize_magnitudes(raw, features_.view().column_range(size_, size_));
    copy_rows(actions, action_columns(features_));
  }

  MatrixView predicted(MatrixView all) const { return all.column_range(0, size_); }
  MatrixView action_columns(MatrixView all) const {
    return all.column_range(2 * size_, all.columns() - 2 * size_);
  }
  ConstMatrixView dynamics_input() const {
    return features_.view().column_range(size_, features_.columns() - size_);
  }

  Index size_;
  N state_;
  N dynamics_;
  Matrix features_;
  Matrix errors_;
};

/// A copy of an encoder that follows it as a target network does.
template <Network N>
class TargetEncoder : public StateActionEncoder<N> {
 public:
  TargetEncoder(StateActionEncoder<N>& online, const TargetSyncOptions& options)
      : StateActionEncoder<N>(online.twin()),
        state_sync_(online.state(), this->state(), options),
        dynamics_sync_(online.dynamics(), this->dynamics(), options) {}

  void update() {
    state_sync_.update();
    dynamics_sync_.update();
  }

  void declare(StateDict& state, const std::string& name, StateActionEncoder<N>& online) {
    state.add_target(name + "_encoder", this->state(), state_sync_, online.state());
    state.add_target(name + "_dynamics", this->dynamics(), dynamics_sync_, online.dynamics());
  }

 private:
  TargetSync<N> state_sync_;
  TargetSync<N> dynamics_sync_;
};

}  // namespace tandem::detail
