#pragma once

#include <string_view>
#include <vector>

#include "tandem/algorithms/detail/replay_learner.hpp"
#include "tandem/models/actor_critic_model.hpp"

namespace tandem::detail {

template <class Options>
void add_actor_critic_fields(Fields& table, Options& options) {
  add_leading_fields(table, options);
  add_optimizer_fields(table, options);
  add_critic_fields(table, options);
  add_replay_fields(table, options);
  table.add("n_critics", options.n_critics,
            "Targets take the least of their values, against overestimation.",
            Range::between(1, 1000));
}

/// The acting side of an algorithm whose actions are a tanh stretched over the bounds.
template <class Options>
PolicySpec bounded_policy(std::string_view algorithm, const EnvironmentSpec& spec,
                          const Options& options) {
  for (const Field& field : spec.action.fields()) {
    if (field.kind != Kind::real) {
      refuse(algorithm, " needs real actions, but the action is ", describe(spec.action),
             "; use ppo or impala, or dqn if all of it is discrete");
    }
    if (!field.bounded()) {
      refuse(algorithm, " needs finite bounds on every action, but ", describe(Space({field})),
             " lacks some; give the Box its bounds, or use ppo");
    }
  }
  refuse_recurrence(algorithm, options.network);
  return acting_spec(spec, options, [](const Field&) { return Decoding::tanh; });
}

/// An `ActorCriticModel` with its two optimizers, for the algorithms that learn one from replay.
template <Backend B>
class ActorCriticLearner : public ReplayLearner {
 public:
  using Model = ActorCriticModel<typename B::Network>;

  template <class Options>
  static void resolve(Options& options) {
    detail::resolve(options.network);
    if (options.critic_network) detail::resolve(*options.critic_network);
  }
  template <class Options>
  static MemoryEstimate demand(const Options& options, const UpdateSchedule& /*cadence*/) {
    return {.critic = options.critic_network,
            .critics = static_cast<double>(options.n_critics),
            .batch = static_cast<double>(options.batch_size)};
  }

  Actor& actor() final { return actor_; }
  void follow_actor() final { model_.copy_actor_to_target(); }
  Model& model() { return model_; }

 protected:
  template <class Options>
  ActorCriticLearner(const PolicySpec& spec, const Options& options, const B& backend,
                     double loss_weight = 1)
      : ReplayLearner(spec, options),
        model_(backend.network(spec.network_spec(), seed_for(options, SeedUse::actor)),
               make_critics(spec, options, backend),
               {{options.target_every, options.tau}, options.loss, loss_weight}),
        actor_(spec, detail::erase(model_.actor())),
        actor_descent_(make_descent(options)),
        critic_descent_(make_descent(options)) {
    actor_descent_.add(model_.actor(), options.optimizer, options.learning_rate);
    for (Index i = 0; i < options.n_critics; ++i)
      add_critic(critic_descent_, model_.critic(i), options);
  }

  void persist_own(Archive& archive) override {
    ReplayLearner::persist_own(archive);
    archive.add("model", model_);
    archive.add("actor_optimizer", actor_descent_);
    archive.add("critic_optimizer", critic_descent_);
  }

  /// Steps the critics towards reward + discount * next value.
  QReport update_critics(const Transitions& batch, std::span<const float> next_values,
                         std::int64_t steps) {
    const QReport report = model_.critic_backward(batch, next_values);
    metrics().set("train/gradient_norm", critic_descent_.step(steps));
    metrics().set("train/critic_loss", report.loss);
    return report;
  }

  /// Steps the actor along the gradient that it holds.
  void step_actor(double loss, std::int64_t steps) {
    actor_descent_.step(steps);
    metrics().set("train/actor_loss", loss);
    metrics().set("train/learning_rate", actor_descent_.learning_rate(steps));
  }

 private:
  template <class Options>
  static auto make_critics(const PolicySpec& spec, const Options& options, const B& backend) {
    const Index count = options.n_critics;
    const NetworkSpec critic = spec.network_spec(options.critic_network.value_or(options.network),
                                                 1, spec.environment.action.size());
    std::vector<typename B::Network> critics;
    critics.reserve(count);
    for (Index i = 0; i < count; ++i)
      critics.push_back(backend.network(critic, seed_for(options, SeedUse::critic, i)));
    return critics;
  }

  Model model_;
  Actor actor_;
  Descent actor_descent_;
  Descent critic_descent_;
};

}  // namespace tandem::detail
