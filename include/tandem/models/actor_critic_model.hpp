#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tandem/math/detail/kernels.hpp"
#include "tandem/math/losses.hpp"
#include "tandem/models/detail/checks.hpp"
#include "tandem/models/q_model.hpp"
#include "tandem/nn/network.hpp"
#include "tandem/nn/target_sync.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem {

namespace detail {

inline void squash(ConstMatrixView outputs, Matrix& actions) {
  actions.assign(outputs);
  kernels().apply(Function::tanh, std::ssize(actions.flat()), actions.flat().data());
}

}  // namespace detail

struct ActorCriticOptions {
  TargetSyncOptions target{.tau = 0.005};
  AnyLoss loss = SquaredError{};
  /// A factor on each critic's loss.
  double loss_weight = 1;

  void fields(Fields& table) {
    table.add("loss", loss, "The loss on the error of a critic.");
    table.add("loss_weight", loss_weight, "A factor on it.", Range::above(0));
  }
};

/// Minus the mean value of some actions, and the gradient of that at them.
struct ActionCritique {
  double loss = 0;
  MatrixView gradient{};
};

/// An actor and critics of continuous actions within [-1, 1]. A critic takes them as its second
/// input, has one output, and has a target.
///
/// An actor with an output for each element is deterministic: its action is their tanh, and it has
/// a target too. One with twice as many is stochastic and has none; the caller draws its actions.
/// A returned view lives until the next call of the same function.
template <Network Actor, Network Critic = Actor>
class ActorCriticModel {
 public:
  ActorCriticModel(Actor actor, std::vector<Critic> critics, const ActorCriticOptions& options = {})
      : options_(detail::validated(options)),
        actor_(std::move(actor)),
        critics_(std::move(critics)) {
    if (critics_.empty()) detail::refuse("the model needs at least one critic");
    const Index size = critic().spec().actions;
    results_.resize(critics_.size());
    value_gradients_.resize(critics_.size());
    for (Critic& one : critics_) {
      detail::require_outputs("a critic", one.spec(), 1);
      critic_syncs_.emplace_back(one, target_critics_.emplace_back(one.twin()), options.target);
    }
    if (actor_.spec().outputs == 2 * size) return;
    detail::require_outputs("the actor", actor_.spec(), size);
    actor_sync_.emplace(actor_, target_actor_.emplace(actor_.twin()), options.target);
  }
  ActorCriticModel(Actor actor, Critic only_critic, const ActorCriticOptions& options = {})
      : ActorCriticModel(std::move(actor), listed(std::move(only_critic)), options) {}

  Actor& actor() { return actor_; }
  Actor& target_actor() {
    if (!target_actor_) detail::refuse("a stochastic actor has no target");
    return *target_actor_;
  }
  Index critic_count() const { return std::ssize(critics_); }
  Critic& critic(Index index = 0) { return critics_.at(index); }
  Critic& target_critic(Index index = 0) { return target_critics_.at(index); }

  /// The target actor's actions, which the caller may change.
  MatrixView target_actions(ConstMatrixView observations) {
    detail::squash(target_actor().evaluate({observations}), target_actions_);
    return target_actions_;
  }

  /// The least of the target critics' values, which the caller may change.
  std::span<float> target_values(ConstMatrixView observations, ConstMatrixView actions) {
    target_values_.assign(observations.rows(), std::numeric_limits<float>::infinity());
    each_critic(critic_count(), observations, [&](Index i) {
      results_[i] = target_critics_[i].evaluate({observations, actions});
    });
    for (const ConstMatrixView values : results_) {
      for (Index row = 0; row < values.rows(); ++row) {
        target_values_[row] = (std::min)(values(row, 0), target_values_[row]);
      }
    }
    return target_values_;
  }

  /// Leaves in each critic the gradient of its mean loss against
  /// reward + discount * next value. The reported loss is their sum.
  QReport critic_backward(const Transitions& batch, std::span<const float> next_values) {
    const Index rows = detail::checked_rows(batch, critic().spec().actions);
    detail::require_rows("next values", std::ssize(next_values), rows);
    const auto count = static_cast<float>(critics_.size());
    errors_.assign(rows, 0);
    QReport report{.errors = errors_};
    each_critic(critic_count(), batch.observations, [&](Index i) {
      results_[i] = critics_[i].forward({batch.observations, batch.actions}, Gradient::parameters);
    });
    for (Index i = 0; i < critic_count(); ++i) {
      const ConstMatrixView values = results_[i];
      value_gradients_[i].resize(rows, 1);
      const std::span<float> td_errors = value_gradients_[i].flat();
      for (Index row = 0; row < rows; ++row) {
        td_errors[row] =
            values(row, 0) - (batch.rewards[row] + batch.discounts[row] * next_values[row]);
        errors_[row] += std::abs(td_errors[row]) * (1 / count);
        report.mean_value += values(row, 0);
      }
      report.loss += detail::weighted_loss(options_.loss, td_errors, batch.weights,
                                           options_.loss_weight / static_cast<double>(rows));
    }
    each_critic(critic_count(), batch.observations,
                [&](Index i) { critics_[i].backward(value_gradients_[i]); });
    report.mean_value /= static_cast<double>(rows) * count;
    return report;
  }

  /// Values each action by the least of the first `count` critics. Their gradients are left alone.
  ActionCritique critique(ConstMatrixView observations, ConstMatrixView actions, Index count) {
    if (count < 1 || count > critic_count())
      detail::refuse("the model has ", critic_count(), " critics, not ", count);
    const Index rows = observations.rows();
    least_.resize(rows);
    each_critic(count, observations,
                [&](Index i) { results_[i] = judge(critics_[i], observations, actions); });
    for (Index i = 0; i < count; ++i) {
      for (Index row = 0; row < rows; ++row) {
        if (i == 0 || results_[i](row, 0) < least_[row].first)
          least_[row] = {results_[i](row, 0), i};
      }
    }

    Matrix& at_values = value_gradients_.front();
    at_values.resize(rows, 1);
    at_values.fill(-1 / static_cast<float>(rows));
    each_critic(count, observations,
                [&](Index i) { results_[i] = critics_[i].input_gradient(at_values); });
    action_gradient_.resize(rows, actions.columns());
    ActionCritique result{.gradient = action_gradient_};
    for (Index row = 0; row < rows; ++row) {
      detail::copy_row(results_[least_[row].second].row(row), action_gradient_.row(row).data());
      result.loss -= least_[row].first;
    }
    result.loss /= static_cast<double>(rows);
    return result;
  }

  /// Leaves in a deterministic actor the gradient of minus the first critic's mean value, and
  /// returns that loss.
  double actor_backward(ConstMatrixView observations) {
    detail::squash(actor_.forward({observations}, Gradient::parameters), actions_);
    const ActionCritique result = critique(observations, actions_, 1);
    const std::span<const float> actions = actions_.flat();
    for (std::size_t i = 0; i < actions.size(); ++i)
      result.gradient.data()[i] *= 1 - actions[i] * actions[i];
    actor_.backward(result.gradient);
    return result.loss;
  }

  /// Counts one update towards every target's next move.
  void update_targets() {
    if (actor_sync_) actor_sync_->update();
    // On the threads that have the critics in their caches.
    detail::parallel_for(critic_count(), detail::work_of(critic(), detail::work_of_a_step),
                         [&](Index i) { critic_syncs_[i].update(); });
  }

  /// Makes any target of the actor an exact copy again, after the actor has been overwritten.
  void copy_actor_to_target() {
    if (actor_sync_) actor_sync_->copy();
  }

  /// For an algorithm that acts with this model: the actor as its policy, the critics and all
  /// targets.
  void declare(StateDict& state) {
    state.add_policy(actor_);
    if (actor_sync_) state.add_target("target_actor", *target_actor_, *actor_sync_, actor_);
    for (Index i = 0; i < critic_count(); ++i) {
      state.add(detail::text("critic", i), critics_[i]);
      state.add_target(detail::text("target_critic", i), target_critics_[i], critic_syncs_[i],
                       critics_[i]);
    }
  }

 private:
  static std::vector<Critic> listed(Critic one) {
    std::vector<Critic> list;
    list.push_back(std::move(one));
    return list;
  }

  template <class Body>
  void each_critic(Index count, ConstMatrixView observations, const Body& body) {
    detail::parallel_for(count, detail::work_of(critic(), observations.rows()), body);
  }

  /// A critic that judges the actor neither drops units nor learns batch statistics.
  static ConstMatrixView judge(Critic& one, ConstMatrixView observations, ConstMatrixView actions) {
    one.set_mode(Mode::evaluation);
    const ConstMatrixView values = one.forward({observations, actions}, Gradient::input);
    one.set_mode(Mode::training);
    return values;
  }

  ActorCriticOptions options_;
  Actor actor_;
  std::optional<Actor> target_actor_;
  std::optional<TargetSync<Actor>> actor_sync_;
  std::vector<Critic> critics_;
  std::vector<Critic> target_critics_;
  std::vector<TargetSync<Critic>> critic_syncs_;
  Matrix actions_;
  Matrix target_actions_;
  std::vector<float> target_values_;
  std::vector<float> errors_;
  std::vector<std::pair<float, Index>> least_;  // Each row's least value, and whose it is.
  std::vector<ConstMatrixView> results_;        // Of each critic.
  std::vector<Matrix> value_gradients_;
  Matrix action_gradient_;
};

}  // namespace tandem
