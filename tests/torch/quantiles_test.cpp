// Quantile critics against autograd, with the losses as QR-DQN and TQC state them.

#include "torch/critic_case.hpp"

namespace tandem::test {
namespace {

/// Quantiles [rows, N] against targets [rows, M], of which the greatest `dropped` are left out.
at::Tensor quantile_huber(const at::Tensor& quantiles, const at::Tensor& targets, Index dropped,
                          const CriticCase& given) {
  const at::Tensor kept =
      std::get<0>(targets.detach().sort(1)).slice(1, 0, targets.size(1) - dropped);
  const at::Tensor errors = kept.unsqueeze(1) - quantiles.unsqueeze(2);
  const auto count = static_cast<double>(quantiles.size(1));
  const at::Tensor levels = ((at::arange(count, at::kDouble) + 0.5) / count).view({1, -1, 1});
  const at::Tensor huber =
      at::where(errors.abs() < 0.3, errors.square() / 2, 0.3 * (errors.abs() - 0.15));
  return (((levels - (errors < 0).to(at::kDouble)).abs() * huber).mean({1, 2}).unsqueeze(1) *
          column(given.weights))
      .mean();
}

}  // namespace

TEMPLATE_TEST_CASE("QR-DQN's gradient matches autograd, with dueling heads over two fields",
                   "[torch]", EVERY_BACKEND) {
  constexpr Index count = 5;
  QModel model({Box({3}), MultiDiscrete({3, 2})},
               TestType().network({Box({3}), 5 + 5 * count + 1, one_hidden}, 1),
               {.loss = Huber{0.3}, .dueling = true, .quantiles = {{count, 1}}});
  write_weights(model.target(), read_weights(TestType().network(model.online().spec(), 2)));
  CriticCase given;
  for (float& action : given.actions.flat()) action = action > 0 ? 1 : 0;
  const QReport report = model.backward(given.batch());

  const Leaves online(read_weights(model.online()));
  const Leaves target(read_weights(model.target()));
  // [rows, choices, quantiles]
  const auto quantiles = [&](const Leaves& leaves, const Matrix& states, Index head) {
    const Index first = 3 * head;
    const Index end = 3 + 2 * head;
    const at::Tensor y = two_layers(leaves, doubles(states));
    const at::Tensor advantages = y.slice(1, first, end);
    const at::Tensor spreads =
        y.slice(1, 5 + first * count, 5 + end * count).view({given.rows, -1, count});
    return (y.slice(1, -1) + advantages - advantages.mean(1, true)).unsqueeze(2) + spreads -
           spreads.mean(2, true);
  };
  const auto of_choices = [&](const at::Tensor& all, const at::Tensor& choices) {
    return all.index({at::arange(given.rows), choices.to(at::kLong)});
  };
  const auto best = [&](Index head) {
    return of_choices(quantiles(target, given.next, head),
                      quantiles(online, given.next, head).mean(2).argmax(1));
  };
  const at::Tensor targets =
      column(given.rewards) + column(given.discounts) * (best(0) + best(1)) / 2;
  const auto loss_of = [&](Index head) {
    const at::Tensor taken = doubles(given.actions).select(1, head);
    return quantile_huber(of_choices(quantiles(online, given.observations, head), taken), targets,
                          1, given);
  };
  const at::Tensor loss = (loss_of(0) + loss_of(1)) / 2;
  loss.backward();
  online.check_gradients(model.online(), 1e-6);
  CHECK(distance(report.loss, flat(loss)) < 1e-6);
  CHECK(distance(model.targets(given.batch()),
                 flat(std::get<0>(targets.sort(1)).slice(1, 0, count - 1).mean(1))) < 1e-5);
}

TEMPLATE_TEST_CASE("TQC's update matches autograd", "[torch]", EVERY_BACKEND) {
  // The critics stand still, so that the actor's loss can be worked out from the start.
  Sac<TestType> agent({Box({3}), Box({2}, -1, 1)}, {.network = one_hidden,
                                                    .optimizer = Sgd{},
                                                    .critic_learning_rate = 0,
                                                    .loss = Huber{0.3},
                                                    .n_critics = 3,
                                                    .alpha = 0.3,
                                                    .quantiles = {{.count = 7, .dropped = 2}}});
  auto& model = agent.model();
  const CriticCase given;
  Random noise(detail::derive_seed(0, detail::SeedUse::learning));
  const Leaves actor(read_weights(model.actor()));
  const auto draw = [&](const Matrix& states) {
    return CriticCase::squashed_draw(actor, states, noise);
  };
  const auto pooled = [&](const Matrix& states, const at::Tensor& actions) {
    std::vector<at::Tensor> all(3);
    for (Index i = 0; i < 3; ++i)
      all[i] =
          two_layers(Leaves(read_weights(model.critic(i))), at::cat({doubles(states), actions}, 1));
    return at::cat(all, 1);
  };

  const auto next = draw(given.next);
  const at::Tensor targets =
      column(given.rewards) +
      column(given.discounts) * (pooled(given.next, next.first) - 0.3 * next.second);
  std::vector<Leaves> critics;
  for (Index i = 0; i < 3; ++i) {
    const at::Tensor own =
        two_layers(critics.emplace_back(read_weights(model.critic(i))),
                   at::cat({doubles(given.observations), doubles(given.actions)}, 1));
    (quantile_huber(own, targets, 6, given) / 2).backward();
  }
  const auto now = draw(given.observations);
  (0.3 * now.second.mean() - pooled(given.observations, now.first).mean()).backward();

  driver_of<detail::ReplayDriver>(agent).update(given.batch(), 0);
  actor.check_gradients(model.actor(), 1e-6);
  for (Index i = 0; i < 3; ++i) critics[i].check_gradients(model.critic(i), 1e-6);
}

TEST_CASE("Several critics drop some quantiles unless they are told not to", "[torch]") {
  CHECK(detail::dropped_of({}, 2) == 2);
  CHECK(detail::dropped_of({.count = 4}, 2) == 1);
  CHECK(detail::dropped_of({}, 1) == 0);
  CHECK(detail::dropped_of({.dropped = 0}, 2) == 0);
}

}  // namespace tandem::test
