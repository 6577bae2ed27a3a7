#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "tandem/math/detail/kernels.hpp"
#include "tandem/math/losses.hpp"
#include "tandem/models/detail/checks.hpp"
#include "tandem/models/q_model.hpp"
#include "tandem/nn/network.hpp"
#include "tandem/nn/target_sync.hpp"

namespace tandem {

namespace detail {

inline void squash(ConstMatrixView outputs, Matrix& actions) {
  actions.assign(outputs);
  kernels().activate({actions.flat().data(), actions.rows(), actions.columns(), actions.columns()},
                     Activation::tanh);
}

}  // namespace detail

/// An actor and critics of continuous actions, each with a target. Actions are within [-1, 1]: the
/// tanh of the actor's outputs. A critic takes them as its second input and has one output.
/// A returned view lives until the next call of the same function.
template <Network Actor, Network Critic = Actor>
class ActorCriticModel {
 public:
  ActorCriticModel(Actor actor, std::vector<Critic> critics,
                   TargetSyncOptions target = {.tau = 0.005})
      : actor_(std::move(actor)),
        target_actor_(actor_.twin()),
        actor_sync_(actor_, target_actor_, target),
        critics_(std::move(critics)) {
    if (critics_.empty()) detail::refuse("the model needs at least one critic");
    for (Critic& one : critics_) {
      detail::require_outputs("a critic", one.spec(), 1);
      detail::require_outputs("the actor", actor_.spec(), one.spec().actions);
      critic_syncs_.emplace_back(one, target_critics_.emplace_back(one.twin()), target);
    }
  }
  ActorCriticModel(Actor actor, Critic only_critic, TargetSyncOptions target = {.tau = 0.005})
      : ActorCriticModel(std::move(actor), listed(std::move(only_critic)), target) {}

  Actor& actor() { return actor_; }
  Actor& target_actor() { return target_actor_; }
  Index critic_count() const { return std::ssize(critics_); }
  Critic& critic(Index index = 0) { return critics_.at(index); }
  Critic& target_critic(Index index = 0) { return target_critics_.at(index); }

  /// The target actor's actions, which the caller may change.
  MatrixView target_actions(ConstMatrixView observations) {
    detail::squash(target_actor_.evaluate({observations}), target_actions_);
    return target_actions_;
  }

  /// The least of the target critics' values, which the caller may change.
  std::span<float> target_values(ConstMatrixView observations, ConstMatrixView actions) {
    target_values_.assign(observations.rows(), std::numeric_limits<float>::infinity());
    for (Critic& one : target_critics_) {
      const ConstMatrixView values = one.evaluate({observations, actions});
      for (Index row = 0; row < values.rows(); ++row) {
        target_values_[row] = (std::min)(values(row, 0), target_values_[row]);
      }
    }
    return target_values_;
  }

  /// Leaves in each critic the gradient of its mean squared error against
  /// reward + discount * next value. The reported loss is their sum.
  QReport critic_backward(const Transitions& batch, std::span<const float> next_values) {
    const Index rows = detail::checked_rows(batch, critic().spec().actions);
    detail::require_rows("next values", std::ssize(next_values), rows);
    const auto count = static_cast<float>(critics_.size());
    errors_.assign(rows, 0);
    value_gradient_.resize(rows, 1);
    QReport report{.errors = errors_};
    for (Critic& one : critics_) {
      const ConstMatrixView values =
          one.forward({batch.observations, batch.actions}, Gradient::parameters);
      for (Index row = 0; row < rows; ++row) {
        const float error =
            values(row, 0) - (batch.rewards[row] + batch.discounts[row] * next_values[row]);
        const LossTerm term = SquaredError()(error);
        const float share = detail::share(batch, row);
        value_gradient_(row, 0) = share * term.gradient;
        errors_[row] += std::abs(error) / count;
        report.loss += share * term.value;
        report.mean_value += values(row, 0);
      }
      one.backward(value_gradient_);
    }
    report.mean_value /= static_cast<double>(rows) * count;
    return report;
  }

  /// Leaves in the actor the gradient of minus the first critic's mean value, and returns that
  /// loss.
  double actor_backward(ConstMatrixView observations) {
    detail::squash(actor_.forward({observations}, Gradient::parameters), actions_);
    const ConstMatrixView values = judge(critic(), observations, actions_);
    const auto rows = static_cast<float>(values.rows());
    double loss = 0;
    for (Index row = 0; row < values.rows(); ++row) loss -= values(row, 0);

    value_gradient_.resize(values.rows(), 1);
    value_gradient_.fill(-1 / rows);
    action_gradient_.assign(critic().input_gradient(value_gradient_));
    const std::span<float> gradient = action_gradient_.flat();
    for (std::size_t i = 0; i < gradient.size(); ++i)
      gradient[i] *= 1 - actions_.flat()[i] * actions_.flat()[i];
    actor_.backward(action_gradient_);
    return loss / rows;
  }

  /// Counts one update towards every target's next move.
  void update_targets() {
    actor_sync_.update();
    for (TargetSync<Critic>& sync : critic_syncs_) sync.update();
  }

 private:
  static std::vector<Critic> listed(Critic one) {
    std::vector<Critic> list;
    list.push_back(std::move(one));
    return list;
  }

  /// A critic that judges the actor neither drops units nor learns batch statistics.
  static ConstMatrixView judge(Critic& one, ConstMatrixView observations, ConstMatrixView actions) {
    one.set_mode(Mode::evaluation);
    const ConstMatrixView values = one.forward({observations, actions}, Gradient::input);
    one.set_mode(Mode::training);
    return values;
  }

  Actor actor_;
  Actor target_actor_;
  TargetSync<Actor> actor_sync_;
  std::vector<Critic> critics_;
  std::vector<Critic> target_critics_;
  std::vector<TargetSync<Critic>> critic_syncs_;
  Matrix actions_;
  Matrix target_actions_;
  std::vector<float> target_values_;
  std::vector<float> errors_;
  Matrix value_gradient_;
  Matrix action_gradient_;
};

}  // namespace tandem
