#pragma once

#include <vector>

#include "tandem/algorithms/network_factory.hpp"
#include "tandem/algorithms/options.hpp"
#include "tandem/algorithms/policies.hpp"
#include "tandem/drivers/update.hpp"
#include "tandem/models/actor_critic_model.hpp"

namespace tandem::detail {

/// What DDPG, TD3 and SAC share: an `ActorCriticModel` and its two optimizers, trained from replay.
template <Backend B>
class ActorCriticAlgorithm {
 public:
  using Model = ActorCriticModel<typename B::Network>;

  static void set_defaults(auto& /*options*/) {}
  static ReplayPlan plan(const auto& options) { return replay_plan(options); }

  void declare(StateDict& state) {
    model_.declare(state);
    state.add("actor", actor_descent_);
    state.add("critic", critic_descent_);
  }
  Model& model() { return model_; }

 protected:
  ActorCriticAlgorithm(const NetworkFactory<B>& networks, const auto& options,
                       double loss_weight = 1)
      : model_(networks.policy(), make_critics(networks, options),
               {{options.target_every, options.tau}, options.loss, loss_weight, options.quantiles}),
        actor_descent_(clipping_of(options)),
        critic_descent_(clipping_of(options)) {
    actor_descent_.add(model_.actor(), options.optimizer, options.learning_rate);
    for (Index i = 0; i < options.n_critics; ++i)
      add_critic(critic_descent_, model_.critic(i), options);
  }

  /// Steps the critics towards reward + discount * the value of a next action that is drawn so.
  QReport update_critics(const Transitions& batch, const ActionDraw& next, const Update& update) {
    const QReport report = model_.td_backward(batch, next);
    // A GPU has just sent the norm of the actor's last step along with its outputs.
    finish_step(actor_descent_, transfers_of(model_));
    begin_step(critic_descent_, update.steps(), transfers_of(model_));
    return report;
  }

  /// Steps the actor towards actions that the least of the first `critics` values more.
  ActorReport update_actor(ConstMatrixView observations, const ActionDraw& draw, Index critics,
                           const Update& update) {
    return step_actor(model_.actor_backward(observations, draw, critics), update);
  }
  /// Along the gradient that the actor holds.
  ActorReport step_actor(const ActorReport& report, const Update& update) {
    finish_step(critic_descent_, transfers_of(model_));
    begin_step(actor_descent_, update.steps(), transfers_of(model_));
    update.log("train/actor_loss", report.loss);
    update.log("train/learning_rate", actor_descent_.learning_rate(update.steps()));
    return report;
  }

  /// Ends an update, by when the critics' norm has come.
  QReport logged(const QReport& critics, const Update& update) {
    update.log("train/gradient_norm", finish_step(critic_descent_, transfers_of(model_)));
    update.log("train/critic_loss", critics.loss);
    return critics;
  }

 private:
  static auto make_critics(const NetworkFactory<B>& networks, const auto& options) {
    std::vector<typename B::Network> critics;
    critics.reserve(options.n_critics);
    for (Index i = 0; i < options.n_critics; ++i) {
      critics.push_back(
          networks.critic({.options = options.critic_network.value_or(options.network),
                           .outputs = options.quantiles ? options.quantiles->count : 1,
                           .actions = networks.environment().action.size(),
                           .index = i}));
    }
    return critics;
  }

  Model model_;
  Descent actor_descent_;
  Descent critic_descent_;
};

}  // namespace tandem::detail
