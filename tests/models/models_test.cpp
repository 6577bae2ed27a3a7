#include "support/testing.hpp"

namespace tandem::test {
namespace {

/// A network over one observation that gives these outputs whatever it sees.
template <class B>
auto constant_network(const std::vector<float>& outputs, Index mask_size = 0) {
  const Index size = std::ssize(outputs);
  auto network = B().network({.observation = Box({1}),
                              .outputs = size,
                              .options = {.hidden = {}, .output_scale = 0},
                              .mask_size = mask_size},
                             0);
  network.parameter("output.bias").write({{size}, outputs});
  return network;
}

}  // namespace

TEMPLATE_TEST_CASE("Double Q picks with the online network and values with the target", "[models]",
                   EVERY_BACKEND) {
  const Matrix zero(1, 1);
  const std::vector reward{1.0F};
  const std::vector discount{0.5F};
  const Transitions batch{zero, zero, reward, discount, zero};
  const auto learn = [&](const QModelOptions& options) {
    QModel model({Box({1}), Discrete(3)}, constant_network<TestType>({2, 8, 4}), options);
    model.online().parameter("output.bias").write({{3}, {0, 1, 9}});
    const float target = model.targets(batch)[0];
    const double loss = model.backward(batch).loss;
    const std::vector<float> gradient =
        model.online().parameter("output.bias").read_gradient().values;
    return std::vector<double>{target, loss, gradient[0], gradient[1]};
  };
  CHECK(distance(learn({.double_q = true}), {3, 2.5, -1, 0}) == 0);
  CHECK(distance(learn({.double_q = false}), {5, 4.5, -1, 0}) == 0);
  CHECK(distance(learn({.loss = Huber{.threshold = 2}}), {3, 4, -2, 0}) == 0);
  CHECK(distance(learn({.loss = SquaredError{}}), {3, 9, -6, 0}) == 0);
}

TEMPLATE_TEST_CASE("target_epsilon gives the mean target of epsilon-greedy legal actions",
                   "[models]", EVERY_BACKEND) {
  const EnvironmentSpec spec{.observation = Box({1}), .action = Discrete(4), .masked = true};
  const detail::RowLayout layout(spec);
  Matrix rows(1, layout.width());
  layout.pack(0, {1, 1, 0, 1}, detail::RowLayout::State::live, rows.row(0));
  const std::vector values{2.0F, 8.0F, 50.0F, 4.0F};
  const std::array legal{0, 1, 3};

  for (const bool double_q : {false, true}) {
    QModel model(spec, constant_network<TestType>(values, 4),
                 {.double_q = double_q, .target_epsilon = 0.3});
    model.online().parameter("output.bias").write({{4}, {9, 1, 20, 0}});
    const int greedy = double_q ? 0 : 1;
    Random random(1);
    constexpr int draws = 100'000;
    double sampled = 0;
    for (int i = 0; i < draws; ++i) {
      const int action = random.uniform(0, 1) < 0.3 ? legal.at(i % 3) : greedy;
      sampled += (1 + 0.5 * values[action]) / draws;
    }
    const float target =
        model.targets({rows, Matrix(1, 1), std::vector{1.0F}, std::vector{0.5F}, rows})[0];
    CHECK(std::abs(target - sampled) < 0.02);
  }
}

TEST_CASE("Models refuse a network or a batch that does not fit", "[models]") {
  CHECK_REFUSED("needs 3 outputs, not 2",
                QModel({Box({1}), Discrete(3)}, constant_network<Dense>({0, 0})));
  CHECK_REFUSED("needs 1 outputs, not 2", NetworkBaseline(constant_network<Dense>({0, 0})));
  QModel model({Box({1}), Discrete(2)}, constant_network<Dense>({0, 0}));
  const Matrix zero(1, 1);
  const std::vector one{1.0F};
  CHECK_REFUSED("1 observations but 0 rewards", model.backward({zero, zero, {}, one, zero}));
  CHECK_REFUSED("a choice from 0 to 1", model.backward({zero, matrix(1, 1, 2), one, one, zero}));
}

TEMPLATE_TEST_CASE("A distribution model samples, and gives its entropy bonus and KL", "[models]",
                   EVERY_BACKEND) {
  const EnvironmentSpec spec{Box({1}), Box({2})};
  DistributionModel model(spec, constant_network<TestType>({1, -1}), {.initial_deviation = 2});
  DistributionModel other(spec, constant_network<Dense>({0, 0}));
  const Matrix observations(4000, 1);
  CHECK(distance(model.kl({observations}, other), 2 * (2 - std::log(2))) < 1e-5);
  CHECK(model.kl({observations}, model) == 0);

  Random random(1);
  Matrix actions(4000, 2);
  model.sample({observations}, random, actions);
  const Likelihood likelihood = model.forward({observations}, actions);
  const double entropy = 2 * (0.5 * std::log(2 * std::numbers::pi * std::numbers::e) + std::log(2));
  CHECK(distance(likelihood.entropies[0], entropy) < 1e-6);
  CHECK(distance(
            -std::accumulate(likelihood.log_probs.begin(), likelihood.log_probs.end(), 0.0) / 4000,
            entropy) < 0.02);

  model.backward({.log_probs = std::vector<float>(4000), .entropy_bonus = 0.1});
  // The gradient is a sum of 4,000 floats, whose rounding depends on the width of the packets.
  CHECK(distance(model.log_deviation().read_gradient().values, {-0.1, -0.1}) < 1e-5);
}

TEMPLATE_TEST_CASE("A baseline regresses on its targets", "[models]", EVERY_BACKEND) {
  NetworkBaseline baseline(constant_network<TestType>({1}));
  CHECK(baseline.regress({Matrix(2, 1)}, std::vector{2.0F, 4.0F}) == 5);
  CHECK(baseline.network().parameter("output.bias").read_gradient().values[0] == -4);
}

TEMPLATE_TEST_CASE("An actor climbs a critic of another backend", "[models]", EVERY_BACKEND) {
  auto critic =
      TestType().network({.observation = Box({1}), .options = {.hidden = {}}, .actions = 1}, 0);
  write_weights(critic, {{"output.weight", {{1, 2}, {0, 3}}}, {"output.bias", {{1}, {0}}}});
  ActorCriticModel model(constant_network<Dense>({0.5}), std::move(critic));
  const double action = std::tanh(0.5);
  CHECK(distance(model.actor_backward(Matrix(2, 1)), -3 * action) < 1e-6);
  CHECK(distance(model.actor().parameter("output.bias").read_gradient().values,
                 -3 * (1 - action * action)) < 1e-6);
}

}  // namespace tandem::test
