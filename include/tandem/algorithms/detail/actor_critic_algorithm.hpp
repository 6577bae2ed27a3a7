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
               {{options.target_every, options.tau}, options.loss, loss_weight}),
        actor_descent_(clipping_of(options)),
        critic_descent_(clipping_of(options)) {
    actor_descent_.add(model_.actor(), options.optimizer, options.learning_rate);
    for (Index i = 0; i < options.n_critics; ++i)
      add_critic(critic_descent_, model_.critic(i), options);
  }

  /// Steps the critics towards reward + discount * next value.
  QReport update_critics(const Transitions& batch, std::span<const float> next_values,
                         const Update& update) {
    const QReport report = model_.critic_backward(batch, next_values);
    update.log("train/gradient_norm", update.step(critic_descent_));
    update.log("train/critic_loss", report.loss);
    return report;
  }

  /// Steps the actor along the gradient that it holds.
  void step_actor(double loss, const Update& update) {
    update.step(actor_descent_);
    update.log("train/actor_loss", loss);
    update.log("train/learning_rate", actor_descent_.learning_rate(update.steps()));
  }

 private:
  static auto make_critics(const NetworkFactory<B>& networks, const auto& options) {
    std::vector<typename B::Network> critics;
    critics.reserve(options.n_critics);
    for (Index i = 0; i < options.n_critics; ++i) {
      critics.push_back(
          networks.critic({.options = options.critic_network.value_or(options.network),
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
