#include "support/testing.hpp"

namespace tandem::test {
namespace {

/// Steps along the sign of the gradients' running sum.
struct SignRule {
  static int state_size() { return 1; }
  static void update(const OptimizerStep& step) {
    for (std::size_t i = 0; i < step.weights.size(); ++i) {
      step.state[i] += step.gradients[i];
      step.weights[i] -= static_cast<float>(std::copysign(step.learning_rate, step.state[i]));
    }
  }
};

}  // namespace

TEST_CASE("Parameters are clipped together and step at their own rates", "[nn]") {
  const auto after = [](Clipping clipping, std::int64_t steps) {
    const Parameter first("first", {{1}, {0}});
    const Parameter second("second", {{1}, {0}});
    first.write_gradient({{1}, {3}});
    second.write_gradient({{1}, {-4}});
    Descent descent(clipping);
    descent.add(first, Sgd{}, 1).add(second, Sgd{}, Schedule::linear(1, 0, 10));
    CHECK(descent.step(steps) == 5);
    return std::vector{first.read().values[0], second.read().values[0]};
  };
  CHECK(distance(after({}, 0), {-3, 4}) == 0);
  CHECK(distance(after({}, 5), {-3, 2}) == 0);
  CHECK(distance(after({.norm = 10}, 0), {-3, 4}) == 0);
  CHECK(distance(after({.norm = 1}, 0), {-0.6, 0.8}) < 1e-6);
  CHECK(distance(after({.value = 3.5}, 0), {-3, 3.5}) == 0);
  CHECK(distance(after({.norm = 1, .value = 2}, 0), {-std::sqrt(0.5), std::sqrt(0.5)}) < 1e-6);
}

TEMPLATE_TEST_CASE("A user's optimizer keeps state and serves any backend", "[nn]", EVERY_BACKEND) {
  const auto network = TestType().network({.observation = Box({1}), .options = {.hidden = {}}}, 0);
  const auto bias = network.parameter("output.bias");
  bias.write({{1}, {0}});
  Descent descent;
  descent.add(network.block(), SignRule(), 0.5);
  for (const float gradient : {3.0F, -1.0F, -1.0F, -5.0F}) {
    bias.write_gradient({{1}, {gradient}});
    descent.step();
  }
  CHECK(bias.read().values[0] == -1);
}

TEMPLATE_TEST_CASE("A gradient that is not finite never reaches the weights", "[nn]",
                   EVERY_BACKEND) {
  for (const float bad : {not_a_number, infinite}) {
    auto network = TestType().network({.observation = Box({2})}, 0);
    const Weights before = read_weights(network);
    Descent descent({.norm = 1, .value = 1});
    descent.add(network.block(), Adam{}, 0.1);
    const auto step = [&](float gradient) {
      network.forward({matrix(1, 2, {1, 2})});
      network.backward(matrix(1, 1, gradient));
      descent.step();
    };
    check_throws<DivergenceError>([&] { step(bad); }, "not finite");
    CHECK(read_weights(network) == before);
    step(1);  // Nor has it reached the optimizer's state.
    CHECK(distance(flat(read_weights(network)), flat(before)) < 0.11);
  }
}

}  // namespace tandem::test
