// The hand-written gradients of the models and of SAC and TD3, against autograd.

#include "torch/critic_case.hpp"

namespace tandem::test {

TEMPLATE_TEST_CASE("Every distribution's gradient, with masks and a shared value, matches autograd",
                   "[torch]", EVERY_BACKEND) {
  const EnvironmentSpec spec{Box({3}),
                             Dict({{"a", MultiBinary()},
                                   {"b", Discrete(3)},
                                   {"c", Box({1}, 0, 5)},
                                   {"d", Box({1})},
                                   {"e", Box({1}, -1, 1)}}),
                             true};
  DistributionModel model(
      spec,
      TestType().network(
          {.observation = spec.observation, .outputs = 9, .options = one_hidden, .mask_size = 3},
          1),
      {.by_field = {{"e", Distribution::squashed_gaussian}}, .initial_deviation = 0.7});
  CriticCase given;
  const detail::RowLayout layout(spec);
  Matrix rows(given.rows, layout.width());
  Matrix masks(given.rows, 3);
  for (Index i = 0; i < given.rows; ++i) {
    Values({1, static_cast<double>(i % 2), 1}).copy_to(masks.row(i));
    layout.pack(given.observations.row(i), masks.row(i), detail::RowLayout::State::live,
                rows.row(i));
  }
  Matrix actions(given.rows, 5);
  model.sample({rows}, given.random, actions);
  const Likelihood got = model.forward({rows}, actions);
  model.backward({.log_probs = given.rewards, .entropy_bonus = 0.3, .values = given.weights});

  const Leaves leaves(read_weights(model.network()));
  const at::Tensor spread =
      tensor_of(model.log_deviation().read()).to(at::kDouble).requires_grad_();
  const at::Tensor all = two_layers(leaves, doubles(given.observations));
  const auto y = all.split(1, 1);
  const auto x = doubles(actions).split(1, 1);
  const at::Tensor p = y[0].sigmoid();
  const at::Tensor log_choices =
      all.slice(1, 1, 4).masked_fill(doubles(masks) == 0, -1e30).log_softmax(1);
  const at::Tensor a = 1 + at::softplus(y[4]);
  const at::Tensor b = 1 + at::softplus(y[5]);
  const at::Tensor log_area = a.lgamma() + b.lgamma() - (a + b).lgamma();
  const at::Tensor moving = y[7] + spread[1].exp() * ((x[4] - y[7]) / spread[1].exp()).detach();
  const at::Tensor log_prob =
      (x[0] * p + (1 - x[0]) * (1 - p)).log() + log_choices.gather(1, x[1].to(at::kLong)) +
      (a - 1) * x[2].log() + (b - 1) * (1 - x[2]).log() - log_area +
      gaussian_log_prob(x[3], y[6], spread[0]) + gaussian_log_prob(x[4], y[7], spread[1]) -
      (1 - x[4].tanh().square()).log();
  const at::Tensor entropy =
      -p * p.log() - (1 - p) * (1 - p).log() - (log_choices.exp() * log_choices).sum(1, true) +
      log_area - (a - 1) * a.digamma() - (b - 1) * b.digamma() + (a + b - 2) * (a + b).digamma() +
      spread.sum() + std::log(2 * std::numbers::pi * std::numbers::e) +
      (1 - moving.tanh().square()).log();
  ((column(given.rewards) * log_prob + column(given.weights) * y[8]).sum() - 0.3 * entropy.mean())
      .backward();

  CHECK(distance(got.log_probs, flat(log_prob)) < 1e-5);
  CHECK(distance(got.entropies, flat(entropy)) < 1e-5);
  CHECK(distance(got.values, flat(y[8])) < 1e-5);
  leaves.check_gradients(model.network(), 2e-5);
  CHECK(distance(model.log_deviation().read_gradient().values, flat(spread.grad())) < 2e-5);
}

TEMPLATE_TEST_CASE("Dueling heads over two fields, with weights, match autograd", "[torch]",
                   EVERY_BACKEND) {
  QModel model({Box({3}), MultiDiscrete({3, 2})}, TestType().network({Box({3}), 6, one_hidden}, 1),
               {.double_q = false, .loss = SquaredError{}, .dueling = true});
  CriticCase given;
  for (float& action : given.actions.flat()) action = action > 0 ? 1 : 0;
  const QReport report = model.backward(given.batch());

  const Leaves leaves(read_weights(model.online()));
  const auto q = [&](const Matrix& states, int head) {
    const at::Tensor y = two_layers(leaves, doubles(states));
    const at::Tensor advantages = head == 0 ? y.slice(1, 0, 3) : y.slice(1, 3, 5);
    return y.slice(1, 5) + advantages - advantages.mean(1, true);
  };
  const at::Tensor target =
      column(given.rewards) +
      column(given.discounts) *
          (q(given.next, 0).amax(1, true) + q(given.next, 1).amax(1, true)).detach() / 2;
  const auto taken = doubles(given.actions).to(at::kLong).split(1, 1);
  const at::Tensor errors = at::cat({q(given.observations, 0).gather(1, taken[0]),
                                     q(given.observations, 1).gather(1, taken[1])},
                                    1) -
                            target;
  (column(given.weights) * errors.square()).mean().backward();
  leaves.check_gradients(model.online(), 1e-5);
  CHECK(distance(report.errors, flat(errors.abs().mean(1))) < 1e-5);
}

TEMPLATE_TEST_CASE("SAC's update matches autograd", "[torch]", EVERY_BACKEND) {
  // The critics stand still, so that the actor's loss can be worked out from the start.
  Sac<TestType> agent({Box({3}), Box({2}, -1, 1)}, {.learning_rate = 0.5,
                                                    .network = one_hidden,
                                                    .optimizer = Sgd{},
                                                    .critic_learning_rate = 0,
                                                    .n_critics = 3,
                                                    .alpha = 0.3});
  auto& model = agent.model();
  const CriticCase given;
  Random noise(detail::derive_seed(0, detail::SeedUse::learning));
  const Leaves actor(read_weights(model.actor()));
  const auto draw = [&](const Matrix& states) {
    return CriticCase::squashed_draw(actor, states, noise);
  };
  const auto next = draw(given.next);
  const auto critics = given.critic_gradients(
      model, given.least_value(model, true, given.next, next.first, 3) - 0.3 * next.second, 0.5);
  const auto now = draw(given.observations);
  (0.3 * now.second - given.least_value(model, false, given.observations, now.first, 3))
      .mean()
      .backward();

  auto& learner = driver_of<detail::ReplayDriver>(agent);
  learner.update(given.batch(), 0);
  actor.check_gradients(model.actor(), 1e-5);
  for (Index i = 0; i < 3; ++i) critics[i].check_gradients(model.critic(i), 1e-5);
  learner.update(given.batch(), 0);
  CHECK(distance(agent.metrics().find("train/ent_coef").value_or(0),
                 0.3 * std::exp(0.5 * (flat(now.second.mean())[0] - 2))) < 1e-5);
}

TEMPLATE_TEST_CASE("TD3's update matches autograd, and delays the actor and the targets", "[torch]",
                   EVERY_BACKEND) {
  Td3<TestType> agent(
      {Box({3}), Box({2}, -1, 1)},
      {.network = one_hidden, .optimizer = Sgd{}, .target_noise = 0.9, .target_noise_clip = 0.8});
  auto& model = agent.model();
  const CriticCase given;
  Random noise(detail::derive_seed(0, detail::SeedUse::learning));
  const Weights start = read_weights(model.actor());
  const Weights target_start = read_weights(model.target_critic(1));
  const Leaves actor(start);
  const at::Tensor next = (two_layers(actor, doubles(given.next)).tanh() +
                           (0.9 * doubles(random_matrix(given.rows, 2, noise))).clamp(-0.8, 0.8))
                              .clamp(-1, 1);
  const auto critics =
      given.critic_gradients(model, given.least_value(model, true, given.next, next, 2), 1);

  auto& learner = driver_of<detail::ReplayDriver>(agent);
  learner.update(given.batch(), 0);
  for (Index i = 0; i < 2; ++i) critics[i].check_gradients(model.critic(i), 1e-5);
  CHECK(read_weights(model.actor()) == start);
  CHECK(read_weights(model.target_critic(1)) == target_start);

  learner.update(given.batch(), 0);
  (-given
        .least_value(model, false, given.observations,
                     two_layers(actor, doubles(given.observations)).tanh(), 1)
        .mean())
      .backward();
  actor.check_gradients(model.actor(), 1e-5);
  CHECK(read_weights(model.target_critic(1)) != target_start);
}

TEMPLATE_TEST_CASE("TD3+BC's actor matches autograd", "[torch]", EVERY_BACKEND) {
  Td3<TestType> agent(
      {Box({3}), Box({2}, -1, 1)},
      {.network = one_hidden, .optimizer = Sgd{}, .policy_delay = 1, .cloning_alpha = 2.5});
  const CriticCase given;
  const Leaves actor(read_weights(agent.model().actor()));
  driver_of<detail::ReplayDriver>(agent).update(given.batch(), 0);
  const at::Tensor chosen = two_layers(actor, doubles(given.observations)).tanh();
  const at::Tensor values = given.least_value(agent.model(), false, given.observations, chosen, 1);
  (-2.5 / values.abs().mean().detach() * values.mean() +
   (chosen - doubles(given.actions)).square().mean())
      .backward();
  actor.check_gradients(agent.model().actor(), 1e-4);
}

TEMPLATE_TEST_CASE("PQN's gradient matches autograd", "[torch]", EVERY_BACKEND) {
  Pqn<TestType> agent({Box({3}), MultiDiscrete({3, 2})},
                      {.network = one_hidden, .max_gradient_norm = std::nullopt});
  CriticCase given;
  for (Index row = 0; row < given.rows; ++row)
    Values({row % 3, row % 2}).copy_to(given.actions.row(row));
  const Leaves leaves(read_weights(agent.model()));
  const at::Tensor hidden =
      at::layer_norm(leaves.linear("hidden.0", doubles(given.observations)), {6},
                     leaves.at("hidden.0.norm.weight"), leaves.at("hidden.0.norm.bias"));
  const at::Tensor columns = (doubles(given.actions) + at::tensor({0.0, 3.0})).to(at::kLong);
  const at::Tensor chosen = leaves.linear("output", hidden.tanh()).gather(1, columns);
  ((chosen - column(given.rewards)).square().mean() / 2).backward();

  driver_of<detail::EpochDriver>(agent).update(
      {.input = {given.observations}, .actions = given.actions, .returns = given.rewards}, 0);
  leaves.check_gradients(agent.model(), 1e-5);
}

}  // namespace tandem::test
